#include <stdexcept>

#include "simd/routines.hpp"

namespace pu_svm {

SimdLevel best_simd_level() {
#ifdef PU_SVM_X86_LEVELS
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return SimdLevel::portable;
  const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512bw");
  return wide ? SimdLevel::avx512 : SimdLevel::avx2;
#else
  return SimdLevel::portable;
#endif
}

const Routines& routines_for(SimdLevel level) {
  if (level > best_simd_level()) throw std::invalid_argument("This CPU lacks that SIMD level");
#ifdef PU_SVM_X86_LEVELS
  if (level == SimdLevel::avx512) {
    return __builtin_cpu_supports("avx512vnni") ? avx512_vnni_routines : avx512_routines;
  }
  if (level == SimdLevel::avx2) return avx2_routines;
#endif
  return portable_routines;
}

}  // namespace pu_svm
