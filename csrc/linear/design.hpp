#pragma once

#include <vector>

#include "base/buffer.hpp"
#include "base/thread_pool.hpp"
#include "simd/routines.hpp"

namespace pu_svm {

// A matrix's rows as the linear solvers use them. It copies nothing.
class Design {
 public:
  Design(const Matrix& matrix, const Routines& routines) : matrix(matrix), routines(routines) {}

  double dot(std::size_t row, const double* weights) const {
    const std::size_t count = matrix.length(row);
    return matrix.with_values(row, [&](const auto* value) {
      if (!matrix.sparse()) return loops_for(value).dot(value, weights, count);
      const Index* column = matrix.indices + matrix.start(row);
      double sum[4] = {};
      std::size_t k = 0;
      for (; k + 4 <= count; k += 4) {
        for (std::size_t l = 0; l < 4; ++l) sum[l] += value[k + l] * weights[column[k + l]];
      }
      for (; k < count; ++k) sum[0] += value[k] * weights[column[k]];
      return (sum[0] + sum[1]) + (sum[2] + sum[3]);
    });
  }

  // weights += factor * row
  void axpy(double factor, std::size_t row, double* weights) const {
    if (matrix.sparse()) {
      matrix.for_each(row, [&](std::size_t k, double value) { weights[k] += factor * value; });
    } else {
      matrix.with_values(row, [&](const auto* value) {
        loops_for(value).axpy(factor, value, weights, matrix.columns);
      });
    }
  }

  void prefetch_row(std::size_t row) const {
    const std::size_t count = std::min<std::size_t>(matrix.length(row), 128);
    matrix.with_values(row, [&](const auto* value) { prefetch(value, count); });
    if (matrix.sparse()) prefetch(matrix.indices + matrix.start(row), count);
  }

  double cycles_per_row() const {
    return 20 + double(matrix.stored) / double(matrix.rows + 1) * (matrix.sparse() ? 1.5 : 0.4);
  }

  // out = X weights
  void multiply(const double* weights, double* out, ThreadPool& pool) const {
    pool.run_ranges(matrix.rows, items_per_task(cycles_per_row()),
                    [&](std::size_t begin, std::size_t end) {
                      for (std::size_t row = begin; row < end; ++row) out[row] = dot(row, weights);
                    });
  }

  // X' coef
  std::vector<double> combine(const std::vector<double>& coef, ThreadPool& pool) const {
    std::vector<double> weights(matrix.columns);
    for (std::size_t row = 0; row < matrix.rows; ++row) {
      if (row % 1024 == 0) pool.poll();
      if (coef[row] != 0) axpy(coef[row], row, weights.data());
    }
    return weights;
  }

  double dot(const std::vector<double>& left, const std::vector<double>& right) const {
    return routines.full.dot(left.data(), right.data(), left.size());
  }

  template <class Real>
  const KernelRoutines<Real>& loops_for(const Real*) const {
    return routines.of<Real>();
  }

  const Matrix matrix;
  const Routines& routines;
};

}  // namespace pu_svm
