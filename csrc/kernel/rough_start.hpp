#pragma once

#include <vector>

#include "kernel/evaluator.hpp"

namespace pu_svm {

// Starts for several problems on one RBF kernel matrix, which leave SMO few rows to move.
//
// From zero, each solve would compute every support vector's row of the matrix at least once.
// Instead, each problem gets a few epochs of dual coordinate descent (Hsieh et al. 2008) on a
// low-rank approximation, which put most rows on the right corner of their boxes. One exact product
// then gives the margins of all the problems. The approximation affects only the time: SMO goes on
// from exact margins, to its usual stopping rule.
//
// The tile loops run near the processor's peak, so a fit gets faster only by computing fewer kernel
// values. Every row's margin still needs its value with every support vector, so the work grows
// with the square of the rows. These starts gain least where C is large or the classes are far
// apart, and a small fit of that kind can be slower with them.
template <class Real>
std::vector<Solution> rough_starts(const Evaluator<Real>&, const std::vector<Bounds>&,
                                   const Routines&, ThreadPool&);

// Whether such starts are likely to save more than they cost.
bool rough_starts_pay(const std::vector<Bounds>&, const Settings&);

}  // namespace pu_svm
