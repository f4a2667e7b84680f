#include "simd/target.hpp"

#ifdef PU_SVM_X86_LEVELS
#define PU_SVM_VECTOR_BYTES 32
PU_SVM_BEGIN_TARGET("avx2,fma")
#include "simd/table.hpp"
PU_SVM_END_TARGET

const pu_svm::Routines pu_svm::avx2_routines = routines;
#endif
