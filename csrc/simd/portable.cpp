// SSE2 or NEON through the compiler's vector types; plain scalars where it has none.
#define PU_SVM_VECTOR_BYTES 16
#include "simd/table.hpp"

const pu_svm::Routines pu_svm::portable_routines = routines;
