// The inner level of SMO: the dual problem over a few rows, with the others held fixed.
//
// Each step takes the row that most wants to rise, pairs it by the second-order rule (Fan, Chen
// and Lin 2005), and moves both as far as the optimum, a kink or a bound. It all fits in the
// processor's cache.
#pragma once

#include <cmath>
#include <vector>

#include "base/dual.hpp"
#include "kernel/kernel_matrix.hpp"

namespace pu_svm {

template <class Real>
class WorkingSet {
 public:
  WorkingSet(const Bounds& bounds, const KernelRoutines<Real>& loops)
      : bounds_(bounds), loops_(loops) {}

  // product[k] is K coef at rows[k]. Adding `bias` keeps it near the slopes, where Real is finest.
  void load(const Indices& rows, const std::vector<double>& coef,
            const std::vector<double>& product, double bias, KernelMatrix<Real>& kernel,
            ThreadPool& pool) {
    const std::size_t size = round_up(rows.size(), column_padding);
    kernel_rows_.resize(rows.size() + 4, size);
    for (std::size_t k = 0; k < rows.size() + 4; ++k) {
      std::fill(kernel_rows_[k] + rows.size(), kernel_rows_[k] + size, Real(0));
    }
    kernel.submatrix(rows, kernel_rows_.rows(), pool);
    Real* const* spare = kernel_rows_.rows() + rows.size();
    slope_up_ = spare[0];
    slope_down_ = spare[1];
    state_ = {size, spare[2], slope_up_, slope_down_, spare[3]};
    std::fill_n(slope_up_, size, -far);
    std::fill_n(slope_down_, size, far);
    boxes_.clear();
    coef_.resize(rows.size());
    for (std::size_t k = 0; k < rows.size(); ++k) {
      boxes_.emplace_back(bounds_, rows[k]);
      set(k, coef[rows[k]]);
      spare[2][k] = Real(product[k] + bias);
      spare[3][k] = kernel_rows_[k][k];
    }
  }

  // Returns the number of steps taken.
  std::int64_t solve(double tolerance, std::int64_t max_steps) {
    Choice choice = loops_.step_and_choose(state_, state_.diagonal, state_.diagonal, 0);
    std::int64_t steps = 0;
    for (; steps < max_steps && choice.violation > tolerance; ++steps) {
      const std::size_t i = choice.row;
      const std::size_t j = loops_.choose_partner(state_, i, kernel_rows_[i]);
      const double gap =
          double(slope_up_[i] - state_.product[i]) - (slope_down_[j] - state_.product[j]);
      if (!(gap > 0)) break;
      const double curvature =
          double(state_.diagonal[i]) + state_.diagonal[j] - 2.0 * kernel_rows_[i][j];
      const double top = boxes_[i].stop_up(coef_[i]), bottom = boxes_[j].stop_down(coef_[j]);
      const double room_up = top - coef_[i], room_down = coef_[j] - bottom;
      const double step = std::min({gap / std::max(curvature, min_curvature), room_up, room_down});
      set(i, step == room_up ? top : std::min(coef_[i] + step, top));
      set(j, step == room_down ? bottom : std::max(coef_[j] - step, bottom));
      choice = loops_.step_and_choose(state_, kernel_rows_[i], kernel_rows_[j], Real(step));
    }
    return steps;
  }

  double coef(std::size_t k) const { return coef_[k]; }

 private:
  static constexpr Real far = sizeof(Real) == sizeof(float) ? Real(1e30) : Real(blocked);

  void set(std::size_t k, double coef) {
    coef_[k] = coef;
    slope_up_[k] = Real(std::max<double>(boxes_[k].slope_up(coef), -far));
    slope_down_[k] = Real(std::min<double>(boxes_[k].slope_down(coef), far));
  }

  const Bounds& bounds_;
  const KernelRoutines<Real>& loops_;
  Table<Real> kernel_rows_;
  Real* slope_up_ = nullptr;
  Real* slope_down_ = nullptr;
  PairState<Real> state_{};
  std::vector<Box> boxes_;
  std::vector<double> coef_;
};

}  // namespace pu_svm
