// What turns a dot product into a kernel value.
//
// Each function works on several vectors in step: one vector's chain of dependent instructions is
// too long for the processor to overlap with the next.
#pragma once

#include "simd/pack.hpp"

namespace pu_svm {
namespace {

// 2^x on [-1/2, 1/2], highest power first. For float, the least relative error (9e-8) of degree 5.
constexpr float float_series[] = {0.00132647291f, 0.00967151264f, 0.0555073374f,
                                  0.240222421f,   0.693146978f,   1.0f};
// Taylor's series, log(2)^k / k!.
constexpr double double_series[] = {2.5678435993488196e-11,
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

template <std::size_t count, class Real, std::size_t length>
PU_SVM_INLINE void polynomial(const Real (&terms)[length], const Pack<Real>* x, Pack<Real>* out) {
  PU_SVM_UNROLL
  for (std::size_t k = 0; k < length; ++k) {
    PU_SVM_UNROLL
    for (std::size_t p = 0; p < count; ++p) out[p] = k ? out[p] * x[p] + terms[k] : splat(terms[0]);
  }
}

// Tiny results are raised, to keep later products from going subnormal, and so is NaN.
// The caller keeps x from overflowing the exponent.
template <std::size_t count, class Real>
PU_SVM_INLINE void power_of_two(Pack<Real>* x) {
  constexpr bool single = sizeof(Real) == 4;
  constexpr int mantissa_bits = single ? 23 : 52;
  // Adding this rounds to an integer, and leaves that in the lowest bits.
  constexpr Real rounder = Real(3 * (Bits<Real>(1) << (mantissa_bits - 1)));
  using Unsigned = Pack<std::make_unsigned_t<Bits<Real>>>;
  Unsigned exponent[count];
  Pack<Real> fraction[count];
  PU_SVM_UNROLL
  for (std::size_t p = 0; p < count; ++p) {
    const Pack<Real> raised = larger(x[p], splat(Real(single ? -70 : -500)));
    const Pack<Real> shifted = raised + rounder;
    exponent[p] = reinterpret<Unsigned>(shifted) << mantissa_bits;
    fraction[p] = raised - (shifted - rounder);
  }
  if constexpr (single) {
    polynomial<count>(float_series, fraction, x);
  } else {
    polynomial<count>(double_series, fraction, x);
  }
  PU_SVM_UNROLL
  for (std::size_t p = 0; p < count; ++p) {
    x[p] = reinterpret<Pack<Real>>(reinterpret<Unsigned>(x[p]) + exponent[p]);
  }
}

template <Transform transform, std::size_t count, class Real>
PU_SVM_INLINE void apply(Pack<Real>* x, int degree) {
  if constexpr (transform == Transform::exp2) {
    // Rounding can lift the exponent above zero. Float is used only where that stays negligible.
    if constexpr (sizeof(Real) == 8) {
      PU_SVM_UNROLL
      for (std::size_t p = 0; p < count; ++p) x[p] = smaller(Pack<Real>{}, x[p]);
    }
    power_of_two<count, Real>(x);
  } else if constexpr (transform == Transform::tanh) {
    constexpr Real to_base_two = Real(2.8853900817779268);  // 2 / log(2)
    PU_SVM_UNROLL
    for (std::size_t p = 0; p < count; ++p) x[p] = smaller(x[p] * to_base_two, splat(Real(64)));
    power_of_two<count, Real>(x);
    PU_SVM_UNROLL
    for (std::size_t p = 0; p < count; ++p) x[p] = (x[p] - Real(1)) / (x[p] + Real(1));
  } else if constexpr (transform == Transform::power) {
    Pack<Real> square[count];
    PU_SVM_UNROLL
    for (std::size_t p = 0; p < count; ++p) square[p] = x[p], x[p] = splat(Real(1));
    for (; degree > 0; degree /= 2) {
      PU_SVM_UNROLL
      for (std::size_t p = 0; p < count; ++p) {
        if (degree % 2) x[p] *= square[p];
        square[p] *= square[p];
      }
    }
  }
}

}  // namespace
}  // namespace pu_svm
