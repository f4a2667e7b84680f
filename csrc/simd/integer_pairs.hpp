// Products of 16-bit integers, which come two to a float's cell, so that a vector holds twice as
// many features. Of the instruction sets, only x86's multiply them faster than floats.
#pragma once

#include "simd/pack.hpp"

namespace pu_svm {
namespace {

#if defined(PU_SVM_X86_LEVELS) && !defined(PU_SVM_NO_VECTOR_TYPES)
using Integers = Pack<std::int32_t>;

// Adds to each lane of `sums` the dot product of that lane's pair with the row's pair.
PU_SVM_INLINE void add_products(Integers& sums, Pack<float> columns, const float* row) {
  std::int32_t pair;
  std::memcpy(&pair, row, sizeof pair);
  const Integers pairs = splat(pair);
#if defined(PU_SVM_VNNI)
  sums = Integers(_mm512_dpwssd_epi32(__m512i(sums), __m512i(columns), __m512i(pairs)));
#elif PU_SVM_VECTOR_BYTES == 64
  sums += Integers(_mm512_madd_epi16(__m512i(columns), __m512i(pairs)));
#elif PU_SVM_VECTOR_BYTES == 32
  sums += Integers(_mm256_madd_epi16(__m256i(columns), __m256i(pairs)));
#else
  sums += Integers(_mm_madd_epi16(__m128i(columns), __m128i(pairs)));
#endif
}

PU_SVM_INLINE Pack<float> to_floats(Integers sums) {
  return __builtin_convertvector(sums, Pack<float>);
}

// Doubles never hold pairs.
template <class Real>
using PairSums = std::conditional_t<sizeof(Real) == sizeof(float), Integers, Pack<Real>>;
#else
template <class Real>
using PairSums = Pack<Real>;
#endif

constexpr bool has_integer_pairs = !std::is_same_v<PairSums<float>, Pack<float>>;

}  // namespace
}  // namespace pu_svm
