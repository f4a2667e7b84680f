#pragma once

#include "kernel/kernel_matrix.hpp"

namespace pu_svm {

// Solves the dual in pu_svm.hpp by two-level SMO with shrinking.
//
// Each round picks a working set of some hundreds of rows, solves the problem on those alone, and
// then brings K coef up to date in one pass, which holds nearly all the work and is shared by
// threads. Once most rows look settled, the rest are solved as a smaller problem of the same kind;
// the settled ones catch up afterwards, and the rounds go on if any of them turns out to violate.
//
// A working set is usually the worst violators. Far from the optimum these lie close together, so
// that moving a few of them satisfies the rest. A solve from zero therefore begins with working
// sets that are samples of all the violators, of which about half move in each round.
template <class Real>
Solution solve_smo(KernelMatrix<Real>&, const Bounds&, const WarmStart&, const Settings&,
                   const Routines&, ThreadPool&);

}  // namespace pu_svm
