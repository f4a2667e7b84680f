#pragma once

#include <vector>

#include "kernel/evaluator.hpp"

namespace pu_svm {

// Sets each solution's margins to K coef, with no bias.
//
// One walk over half of the matrix serves them all: each kernel value is computed once, and enters
// the sums of its row and of its column in every solution. Pairs of rows that are support vectors
// of no solution are left out.
template <class Real>
void symmetric_product(const Evaluator<Real>&, std::vector<Solution>&, ThreadPool&);

}  // namespace pu_svm
