// A vector of PU_SVM_VECTOR_BYTES bytes, and the arithmetic that the loops need on it.
// All of it has internal linkage: each instruction set gets its own copy.
#pragma once

#include "simd/target.hpp"

#if defined(__GNUC__) && !defined(PU_SVM_NO_VECTOR_TYPES)
#define PU_SVM_VECTOR(bytes) __attribute__((vector_size(bytes)))
#define PU_SVM_INLINE inline __attribute__((always_inline))
#define PU_SVM_UNROLL _Pragma("GCC unroll 16")
#else
#define PU_SVM_VECTOR(bytes)
#define PU_SVM_INLINE inline
#define PU_SVM_UNROLL
#endif

namespace pu_svm {
namespace {

template <class Value, std::size_t bytes = PU_SVM_VECTOR_BYTES>
struct PackOf {
  typedef Value type PU_SVM_VECTOR(bytes);
};
template <class Value>
using Pack = typename PackOf<Value>::type;

// The integer of the same size.
template <class Real>
using Bits = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>;

template <class Real>
constexpr std::size_t lanes = sizeof(Pack<Real>) / sizeof(Real);

template <class To, class From>
PU_SVM_INLINE To reinterpret(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

template <class Value>
PU_SVM_INLINE Pack<Value> load(const Value* from) {
  Pack<Value> pack;
  std::memcpy(&pack, from, sizeof pack);
  return pack;
}

template <class Value>
PU_SVM_INLINE void store(Value* to, Pack<Value> pack) {
  std::memcpy(to, &pack, sizeof pack);
}

template <class Value>
PU_SVM_INLINE Pack<Value> splat(Value value) {
  return value - Pack<Value>{};
}

// Both give `second` where `first` is NaN.
template <class Any>
PU_SVM_INLINE Any larger(Any first, Any second) {
  return first > second ? first : second;
}
template <class Any>
PU_SVM_INLINE Any smaller(Any first, Any second) {
  return first < second ? first : second;
}

#if PU_SVM_VECTOR_BYTES == 64
// Compilers turn the forms above into two instructions when one side is a constant.
PU_SVM_INLINE Pack<float> larger(Pack<float> first, Pack<float> second) {
  return _mm512_maskz_max_ps(0xffff, first, second);
}
PU_SVM_INLINE Pack<float> smaller(Pack<float> first, Pack<float> second) {
  return _mm512_maskz_min_ps(0xffff, first, second);
}
#elif PU_SVM_VECTOR_BYTES == 32
PU_SVM_INLINE Pack<float> larger(Pack<float> first, Pack<float> second) {
  return _mm256_max_ps(first, second);
}
PU_SVM_INLINE Pack<float> smaller(Pack<float> first, Pack<float> second) {
  return _mm256_min_ps(first, second);
}
#endif

template <class Value>
PU_SVM_INLINE Pack<Value> lane_numbers() {
  Value numbers[lanes<Value>];
  for (std::size_t k = 0; k < lanes<Value>; ++k) numbers[k] = Value(k);
  return load(numbers);
}

template <class Value>
PU_SVM_INLINE Value largest_lane(Pack<Value> pack) {
  Value lane[lanes<Value>];
  store(lane, pack);
  Value largest = lane[0];
  for (std::size_t k = 0; k < lanes<Value>; ++k) largest = larger(lane[k], largest);
  return largest;
}

template <class Value, class Vector>
PU_SVM_INLINE Value sum_of_lanes(Vector vector) {
  if constexpr (sizeof vector == sizeof(Value)) {
    return reinterpret<Value>(vector);
  } else {
    typename PackOf<Value, sizeof vector / 2>::type halves[2];
    std::memcpy(halves, &vector, sizeof vector);
    return sum_of_lanes<Value>(halves[0] + halves[1]);
  }
}

template <class Mask>
PU_SVM_INLINE bool any_lane(Mask mask) {
  std::uint64_t words[(sizeof mask + 7) / 8] = {}, any = 0;
  std::memcpy(words, &mask, sizeof mask);
  for (std::uint64_t word : words) any |= word;
  return any != 0;
}

// sum[k] += pack[k], in double.
template <class Real>
PU_SVM_INLINE void add_to(double* sum, Pack<Real> pack) {
  Real lane[lanes<Real>];
  store(lane, pack);
  for (std::size_t k = 0; k < lanes<Real>; ++k) sum[k] += lane[k];
}

}  // namespace
}  // namespace pu_svm
