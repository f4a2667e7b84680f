#pragma once

#include "linear/design.hpp"

namespace pu_svm {

// Dual coordinate descent with shrinking (Hsieh et al. 2008), keeping w = X' coef.
//
// One coordinate cannot move under sum(coef) = 0, so the constraint becomes an augmented
// Lagrangian: bias * sum(coef) + (penalty / 2) sum(coef)^2, and after each epoch the bias follows
// sum(coef). The bias is then libSVM's, unregularised. An iteration is an epoch over the active
// rows.
//
// Where plain epochs are slow, as with a large C or rows that are alike, runs of accelerated epochs
// come between them (momentum.hpp). Those need about the square root of their number.
//
// It stops at libSVM's rule. If the relative duality gap is then over tolerance / 10, it goes on
// until that is closed or its work has doubled.
//
// Gives up, with Status::stalled, after visiting `max_passes` times as many rows as there are.
Solution solve_coordinate_descent(const Design&, const std::vector<double>& squared_norms,
                                  const Bounds&, const WarmStart&, const Settings&,
                                  double max_passes, ThreadPool&);

}  // namespace pu_svm
