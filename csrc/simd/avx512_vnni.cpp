// The same answers as avx512.cpp, with one instruction in place of two for products of integers.
#include "simd/target.hpp"

#ifdef PU_SVM_X86_LEVELS
#define PU_SVM_VECTOR_BYTES 64
#define PU_SVM_VNNI
PU_SVM_BEGIN_TARGET("avx512f,avx512dq,avx512bw,avx512vnni,fma")
#include "simd/table.hpp"
PU_SVM_END_TARGET

const pu_svm::Routines pu_svm::avx512_vnni_routines = routines;
#endif
