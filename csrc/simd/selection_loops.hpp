// The scans by which SMO chooses its rows.
#pragma once

#include "simd/pack.hpp"

namespace pu_svm {
namespace {

// Integers that sort as the reals do. The map is its own inverse.
template <class Real, class Integer>
PU_SVM_INLINE Integer flip_negatives(Integer bits) {
  constexpr Bits<Real> magnitude = Bits<Real>(~std::make_unsigned_t<Bits<Real>>(0) >> 1);
  return bits ^ ((bits >> (8 * sizeof(Real) - 1)) & magnitude);
}

template <class Real>
PU_SVM_INLINE Pack<Bits<Real>> sort_key(Pack<Real> value) {
  return flip_negatives<Real>(reinterpret<Pack<Bits<Real>>>(value));
}

// A key carries its row number in the lowest bits, so one integer maximum is also the argmax.
constexpr int row_mask = int(max_working_set) - 1;

template <class Real>
Choice step_and_choose(const PairState<Real>& shared, const Real* raised, const Real* lowered,
                       Real step) {
  using Key = Bits<Real>;
  const PairState<Real> state = shared;
  Pack<Key> rows = lane_numbers<Key>();
  Pack<Key> best = splat(Key(Key(1) << (8 * sizeof(Key) - 1)));
  Pack<Real> lowest = load(state.slope_down) + Real(1e30);
  for (std::size_t k = 0; k < state.size; k += lanes<Real>, rows += Key(lanes<Real>)) {
    const Pack<Real> product =
        load(state.product + k) + (load(raised + k) - load(lowered + k)) * step;
    store(state.product + k, product);
    const Pack<Key> up = sort_key<Real>(load(state.slope_up + k) - product);
    best = larger((up & ~Key(row_mask)) | rows, best);
    lowest = smaller(load(state.slope_down + k) - product, lowest);
  }
  const std::size_t row = std::size_t(largest_lane<Key>(best) & row_mask);
  const Real down =
      -reinterpret<Real>(flip_negatives<Real>(largest_lane<Key>(sort_key<Real>(-lowest))));
  return {row, double(state.slope_up[row] - state.product[row]) - down};
}

template <class Real>
std::size_t choose_partner(const PairState<Real>& state, std::size_t row, const Real* kernel_row) {
  using Key = Bits<Real>;
  const Real up = state.slope_up[row] - state.product[row], diagonal = state.diagonal[row];
  Pack<Key> rows = lane_numbers<Key>(), best{};
  for (std::size_t k = 0; k < state.size; k += lanes<Real>, rows += Key(lanes<Real>)) {
    const Pack<Real> down = load(state.slope_down + k) - load(state.product + k);
    const Pack<Real> gap = larger(up - down, Pack<Real>{});
    const Pack<Real> curvature =
        load(state.diagonal + k) + diagonal - load(kernel_row + k) * Real(2);
    const Pack<Real> gain = gap * gap / larger(curvature, splat(Real(min_curvature)));
    best = larger((reinterpret<Pack<Key>>(gain) & ~Key(row_mask)) | rows, best);
  }
  return std::size_t(largest_lane<Key>(best) & row_mask);
}

void best_in_buckets(const BucketJob& shared) {
  const BucketJob job = shared;
  for (std::size_t first = 0; first < job.size; first += job.buckets) {
    const std::size_t count = smaller(job.buckets, job.size - first);
    Pack<double> rows = lane_numbers<double>() + double(first);
    for (std::size_t k = 0; k < count; k += lanes<double>, rows += double(lanes<double>)) {
      const Pack<double> value =
          (load(job.slope + first + k) - load(job.product + first + k)) * job.sign;
      const Pack<double> best = first ? load(job.best + k) : value;
      store(job.where + k, value >= best ? rows : load(job.where + k));
      store(job.best + k, larger(value, best));
    }
  }
}

}  // namespace
}  // namespace pu_svm
