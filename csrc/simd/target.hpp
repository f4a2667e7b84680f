// Compiles the functions between the two marks, and no others, for a wider instruction set.
// A flag on the whole file would also reach the standard library's inline functions, and the
// linker could hand those copies to code that runs on an older CPU. So the standard headers that
// the loops use are included here, first.
#pragma once

#include <cstring>
#include <type_traits>

#include "simd/routines.hpp"

#ifdef PU_SVM_X86_LEVELS
#include <immintrin.h>
#endif

#define PU_SVM_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define PU_SVM_BEGIN_TARGET(features) \
  PU_SVM_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define PU_SVM_END_TARGET PU_SVM_PRAGMA(clang attribute pop)
#else
#define PU_SVM_BEGIN_TARGET(features) \
  PU_SVM_PRAGMA(GCC push_options) PU_SVM_PRAGMA(GCC target(features))
#define PU_SVM_END_TARGET PU_SVM_PRAGMA(GCC pop_options)
#endif
