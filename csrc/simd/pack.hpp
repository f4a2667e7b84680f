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

template <class Value>
struct PackOf {
  typedef Value type PU_SVM_VECTOR(PU_SVM_VECTOR_BYTES);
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

// sum[k] += pack[k], in double.
template <class Real>
PU_SVM_INLINE void add_to(double* sum, Pack<Real> pack) {
  Real lane[lanes<Real>];
  store(lane, pack);
  for (std::size_t k = 0; k < lanes<Real>; ++k) sum[k] += lane[k];
}

// 2^x to the last bit or so. Tiny results are raised, to keep later products from going subnormal.
// The caller keeps x from overflowing the exponent.
template <class Real>
PU_SVM_INLINE Pack<Real> power_of_two(Pack<Real> x) {
  constexpr bool single = sizeof(Real) == 4;
  constexpr int mantissa_bits = single ? 23 : 52;
  // Adding this rounds to an integer, and leaves its biased exponent in the lowest bits.
  constexpr Real rounder = Real(3 * (Bits<Real>(1) << (mantissa_bits - 1)) + (single ? 127 : 1023));
  x = larger(x, splat(Real(single ? -70 : -500)));
  const Pack<Real> shifted = x + rounder;
  const Pack<Real> fraction = x - (shifted - rounder);
  Pack<Real> series;
  if constexpr (single) {
    // The polynomial of degree 5 with value 1 at 0 and the least relative error on [-1/2, 1/2].
    constexpr float terms[] = {0.00132647291f, 0.00967151264f, 0.0555073374f,
                               0.240222421f,   0.693146978f,   1.0f};
    series = splat(terms[0]);
    PU_SVM_UNROLL
    for (int k = 1; k < 6; ++k) series = series * fraction + terms[k];
  } else {
    // Taylor's series: term k is log(2)^k / k!.
    constexpr double terms[] = {2.5678435993488196e-11,
                                4.44553827187081e-10,
                                7.054911620801121e-09,
                                1.0178086009239696e-07,
                                1.3215486790144305e-06,
                                1.5252733804059838e-05,
                                0.00015403530393381606,
                                0.0013333558146428441,
                                0.009618129107628477,
                                0.055504108664821576,
                                0.2402265069591007,
                                0.6931471805599453,
                                1.0};
    series = splat(terms[0]);
    PU_SVM_UNROLL
    for (int k = 1; k < 13; ++k) series = series * fraction + terms[k];
  }
  using Unsigned = Pack<std::make_unsigned_t<Bits<Real>>>;
  return series * reinterpret<Pack<Real>>(reinterpret<Unsigned>(shifted) << mantissa_bits);
}

}  // namespace
}  // namespace pu_svm
