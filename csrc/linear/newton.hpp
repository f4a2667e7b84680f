#pragma once

#include "linear/newton_system.hpp"

namespace pu_svm {

// The proximal point method on the dual, each of whose steps is solved in the primal by Newton's
// method (an augmented Lagrangian method, after Rockafellar 1976).
//
// Around the last coefficients, a row's best coefficient is a falling, piecewise linear function
// of its margin, and the hinge becomes smooth. Newton's method with an exact line search solves
//
//   w = sum_i coef_i(x_i . w + bias) x_i,   sum_i coef_i(x_i . w + bias) = 0
//
// in finitely many steps, and only rows on a sloping piece enter its matrix. The slope then grows,
// and the next step starts from there. An iteration is one Newton step. Rows that rest far from a
// sloping piece are held for a round, so the later steps see only the few near the margin.
//
// It stops at libSVM's rule, but not before the relative duality gap is under tolerance / 10.
Solution solve_newton(const Design&, NewtonSystem&, double largest_squared_norm, const Bounds&,
                      const WarmStart&, const Settings&, ThreadPool&);

}  // namespace pu_svm
