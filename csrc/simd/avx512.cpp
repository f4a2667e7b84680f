#include "simd/target.hpp"

#ifdef PU_SVM_X86_LEVELS
#define PU_SVM_VECTOR_BYTES 64
PU_SVM_BEGIN_TARGET("avx512f,avx512dq,avx512bw,fma")
#include "simd/table.hpp"
PU_SVM_END_TARGET

const pu_svm::Routines pu_svm::avx512_routines = routines;
#endif
