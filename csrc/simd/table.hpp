// Gathers the loops into a table, at the width that the including file has set.
#pragma once

#include "simd/row_loops.hpp"
#include "simd/selection_loops.hpp"
#include "simd/strip_loops.hpp"
#include "simd/tile_loops.hpp"

namespace pu_svm {
namespace {

template <class Real>
constexpr KernelRoutines<Real> kernel_routines = {block_width<Real>,
                                                  fill<Real>,
                                                  accumulate<Real>,
                                                  add_rows<Real>,
                                                  multiply_both_ways<Real>,
                                                  first_above<Real>,
                                                  step_and_choose<Real>,
                                                  choose_partner<Real>,
                                                  dot<Real>,
                                                  axpy<Real>,
                                                  lagged_dot<Real>,
                                                  lagged_axpy<Real>};

// A constant, so that loading the library runs no instruction of this level.
constexpr Routines routines = {sizeof(Pack<double>),
                               has_integer_pairs,
                               kernel_routines<float>,
                               kernel_routines<double>,
                               best_in_buckets,
                               short_dot,
                               short_axpy};

}  // namespace
}  // namespace pu_svm
