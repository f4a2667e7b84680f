// The coarsest precision of kernel values in which K coef is still within the tolerance.
#pragma once

#include <algorithm>
#include <cmath>

#include "kernel/layout.hpp"

namespace pu_svm {

// Below this many rows, float would save nothing that matters.
constexpr std::size_t min_rows_for_float = 256;
// With fewer features than this, integers would save too little to be worth their error.
constexpr std::size_t min_features_for_integers = 64;

// The size of some coefficients, or of the bounds on them.
struct Magnitudes {
  double largest = 0, squares = 0;
  std::size_t rows = 0;

  void include(double magnitude) {
    largest = std::max(largest, magnitude);
    squares += magnitude * magnitude;
    ++rows;
  }
  double norm() const { return std::sqrt(squares); }
};

inline bool float_will_do(const Layout& layout, const Magnitudes& coef, double tolerance) {
  return coef.rows >= min_rows_for_float && tolerance >= 1e-5 && coef.largest > 1e-12 &&
         layout.float_error(coef.largest, coef.norm()) <= tolerance;
}

// Ask this only where float will do.
inline bool integers_will_do(const Layout& layout, double coef_norm, double tolerance,
                             const Routines& routines) {
  return routines.has_integer_pairs && layout.tiled >= min_features_for_integers &&
         layout.integer_error(coef_norm) <= tolerance;
}

inline Precision precision_for(const Layout& layout, const Bounds& bounds, double tolerance,
                               const Routines& routines) {
  Magnitudes coef;
  for (std::size_t row = 0; row < bounds.size; ++row) {
    coef.include(std::max(bounds.positive[row], bounds.negative[row]));
  }
  if (!float_will_do(layout, coef, tolerance)) return Precision::full;
  // The estimate of the integers' error holds for sums of RBF values alone.
  const bool rounds = layout.kernel.type == KernelType::rbf &&
                      integers_will_do(layout, coef.norm(), tolerance, routines);
  return rounds ? Precision::integer : Precision::single;
}

}  // namespace pu_svm
