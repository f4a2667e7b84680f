// What is done with a strip of a symmetric matrix, whose values each serve a row and a column.
#pragma once

#include "simd/tile_loops.hpp"

namespace pu_svm {
namespace {

template <class Real>
std::size_t first_above(const Real* values, Real limit, const Real* limits, std::size_t begin,
                        std::size_t end) {
  constexpr std::size_t run = 32;  // So many values share the cost of a branch.
  const Pack<Real> own = splat(limit);
  std::size_t k = begin;
  for (; k + run <= end; k += run) {
    Pack<Bits<Real>> is_above{};
    PU_SVM_UNROLL
    for (std::size_t l = k; l < k + run; l += lanes<Real>) {
      is_above |= load(values + l) > smaller(own, load(limits + l));
    }
    if (any_lane(is_above)) break;
  }
  while (k < end && !(values[k] > smaller(limit, limits[k]))) ++k;
  return k;
}

template <class Real>
void multiply_both_ways(const StripJob<Real>& shared) {
  const StripJob<Real> job = shared;
  constexpr std::size_t width = terms_per_partial_sum * lanes<Real>;
  for (std::size_t begin = 0; begin < job.columns; begin += width) {
    const std::size_t count = smaller(width, job.columns - begin);
    Real by_column[width] = {};
    for (std::size_t first = 0; first < job.rows; first += tile_rows) {
      const Real* values[tile_rows];
      Real factor[tile_rows];
      Pack<Real> by_row[tile_rows] = {};
      PU_SVM_UNROLL
      for (std::size_t r = 0; r < tile_rows; ++r) {
        values[r] = job.values[smaller(first + r, job.rows - 1)] + begin;
        factor[r] = first + r < job.rows ? job.row_coef[first + r] : 0;
      }
      for (std::size_t k = 0; k < count; k += lanes<Real>) {
        const Pack<Real> coef = load(job.column_coef + begin + k);
        Pack<Real> partial = load(by_column + k);
        PU_SVM_UNROLL
        for (std::size_t r = 0; r < tile_rows; ++r) {
          const Pack<Real> value = load(values[r] + k);
          by_row[r] += value * coef;
          partial += value * factor[r];
        }
        store(by_column + k, partial);
      }
      PU_SVM_UNROLL
      for (std::size_t r = 0; r < tile_rows; ++r) {
        if (first + r < job.rows) job.row_sums[first + r] += sum_of_lanes<Real>(by_row[r]);
      }
    }
    if (!job.column_sums) continue;
    for (std::size_t k = 0; k < count; ++k) job.column_sums[begin + k] += by_column[k];
  }
}

}  // namespace
}  // namespace pu_svm
