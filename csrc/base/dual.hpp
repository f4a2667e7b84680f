// What every solver needs to know of the dual problem in pu_svm.hpp.
#pragma once

#include <algorithm>
#include <vector>

#include "pu_svm.hpp"

namespace pu_svm {

// The slope of a move that a bound forbids. Finite, so that differences of it are numbers.
constexpr double blocked = 1e300;

// A row's range. The dual's linear term has slope +1 below the kink and -1 above it.
struct Box {
  double lower, kink, upper;

  Box(const Bounds& bounds, std::size_t row)
      : lower(-bounds.negative[row]),
        kink(bounds.positive[row] - bounds.negative[row]),
        upper(bounds.positive[row]) {}

  bool held_out() const { return lower == upper; }
  double clip(double coef) const { return std::min(std::max(coef, lower), upper); }
  bool is_free(double coef) const { return coef != lower && coef != kink && coef != upper; }

  // With f = K coef, the optimum has  max(slope_up - f) <= bias <= min(slope_down - f).
  // Looked up, since the processor cannot foresee which piece a row is on.
  double slope_up(double coef) const {
    static constexpr double slopes[] = {-blocked, -1, 1};
    return slopes[(coef < upper) + (coef < kink)];
  }
  double slope_down(double coef) const {
    static constexpr double slopes[] = {blocked, 1, -1};
    return slopes[(coef > lower) + (coef > kink)];
  }

  // How far a row's margin is past the one at which it would move; negative if short of it.
  double pull(double coef, double margin) const {
    return std::max(slope_up(coef) - margin, margin - slope_down(coef));
  }

  // The optimum of this row alone, where `flexibility` is one over its curvature.
  double best_coef(double coef, double margin, double flexibility) const {
    const double below = coef + (1 - margin) * flexibility;
    const double above = coef - (1 + margin) * flexibility;
    return clip(std::min(below, std::max(above, kink)));
  }

  // Where the slope next changes.
  double stop_up(double coef) const { return coef < kink ? kink : upper; }
  double stop_down(double coef) const { return coef > kink ? kink : lower; }
};

// The most violating pair.
struct Extremes {
  double up = -blocked, down = blocked;

  void include(double row_up, double row_down) {
    up = std::max(up, row_up);
    down = std::min(down, row_down);
  }
  double violation() const { return up - down; }
  double middle() const { return (up + down) / 2; }
};

// The one place where a solve's arguments are checked.
void validate(std::size_t rows, const Bounds&, const WarmStart&, const Settings&);

// Zero, or the warm start moved inside the bounds and balanced.
std::vector<double> feasible_start(const Bounds&, const WarmStart&);

// Makes the coefficients sum to zero by moving only free ones; or, if it cannot, moves none.
bool balance_free_rows(const Bounds&, std::vector<double>& coef);

// Makes the coefficients sum to zero.
void restore_balance(const Bounds&, std::vector<double>& coef);

// For coordinate descent, the penalty on sum(coef): `usual`, or more if that could not move the
// bias, where `room` is the total length of the boxes.
inline double penalty_on_balance(double usual, double room) { return std::max(usual, 4 / room); }

// Takes `margins` without a bias, sets `violation` and `bias` by libSVM's rules, and adds the bias.
void finish(const Bounds&, Solution&);

// Of a finished linear solution, given the squared lengths of its weights and of X' coef.
double relative_gap(const Bounds&, const Solution&, double squared_weights,
                    double squared_combined);

// The relative duality gap that the linear solvers close, as far as rounding lets them.
inline double gap_tolerance(double tolerance) { return std::max(tolerance / 10, 1e-11); }

[[noreturn]] void throw_overflow();

}  // namespace pu_svm
