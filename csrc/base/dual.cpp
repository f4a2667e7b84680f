#include "base/dual.hpp"

#include <cmath>
#include <stdexcept>

namespace pu_svm {
namespace {

// The mean over the free rows, or else the middle of the range that the others allow.
double choose_bias(const Bounds& bounds, const Solution& solution) {
  double largest = 0;
  for (double coef : solution.coef) largest = std::max(largest, std::abs(coef));
  // A row that only rounding keeps off its bound would pin the bias to one end of that range.
  const double rounding = 1e-10 * largest;
  Extremes range;
  double sum = 0;
  std::size_t free_rows = 0;
  for (std::size_t row = 0; row < bounds.size; ++row) {
    const Box box(bounds, row);
    if (box.held_out()) continue;
    const double up = box.slope_up(solution.coef[row] + rounding);
    const double down = box.slope_down(solution.coef[row] - rounding);
    range.include(up - solution.margins[row], down - solution.margins[row]);
    if (up == down) {
      sum += up - solution.margins[row];
      ++free_rows;
    }
  }
  if (free_rows > 0) return sum / double(free_rows);
  if (range.up < -blocked / 2) return range.down < blocked / 2 ? range.down : 0;
  return range.down < blocked / 2 ? range.middle() : range.up;
}

}  // namespace

void validate(std::size_t rows, const Bounds& bounds, const WarmStart& start,
              const Settings& settings) {
  const auto require = [](bool holds, const char* message) {
    if (!holds) throw std::invalid_argument(message);
  };
  require(bounds.size == rows, "There must be one pair of bounds for each row");
  bool any_positive = false, any_negative = false;
  for (std::size_t row = 0; row < rows; ++row) {
    const double positive = bounds.positive[row], negative = bounds.negative[row];
    require(positive >= 0 && negative >= 0 && positive + negative < 1e150,
            "A row's bound (C times its weights) is negative, NaN or over 1e150");
    any_positive |= positive > 0;
    any_negative |= negative > 0;
  }
  require(any_positive && any_negative, "Each class needs a row whose bound is above zero");
  require(settings.tolerance > 0, "The tolerance must be above zero");
  require(settings.threads > 0, "The number of threads must be above zero");
  if (!start.solution) return;
  require(start.solution->coef.size() == rows, "The warm start belongs to another matrix");
  require(start.scale > 0 && std::isfinite(start.scale), "The warm start's scale must be positive");
}

std::vector<double> feasible_start(const Bounds& bounds, const WarmStart& start) {
  std::vector<double> coef(bounds.size, 0.0);
  if (!start.solution) return coef;
  for (std::size_t row = 0; row < bounds.size; ++row) {
    const Box box(bounds, row);
    coef[row] = box.clip(start.scale * start.solution->coef[row]);
    // Scaling rounds: a row that was on a corner should land on it again.
    for (double corner : {box.lower, box.kink, box.upper}) {
      if (std::abs(coef[row] - corner) < 1e-14 * std::abs(corner)) coef[row] = corner;
    }
  }
  restore_balance(bounds, coef);
  return coef;
}

bool balance_free_rows(const Bounds& bounds, std::vector<double>& coef) {
  double excess = 0, total = 0, free_room = 0;
  for (double value : coef) excess += value, total += std::abs(value);
  const auto room = [&](std::size_t row) {
    const Box box(bounds, row);
    if (!box.is_free(coef[row])) return 0.0;
    return (excess > 0 ? box.stop_down(coef[row]) : box.stop_up(coef[row])) - coef[row];
  };
  if (std::abs(excess) <= 1e-14 * total) return true;
  for (std::size_t row = 0; row < bounds.size; ++row) free_room += room(row);
  if (std::abs(excess) > std::abs(free_room) + 1e-12 * total) return false;
  const double share = std::min(1.0, std::abs(excess / free_room));
  for (std::size_t row = 0; row < bounds.size; ++row) {
    coef[row] = Box(bounds, row).clip(coef[row] + share * room(row));
  }
  return true;
}

void restore_balance(const Bounds& bounds, std::vector<double>& coef) {
  if (balance_free_rows(bounds, coef)) return;
  // Zero is inside every box, so the heavier side can always be scaled towards it.
  double above = 0, below = 0;
  for (double value : coef) (value > 0 ? above : below) += std::abs(value);
  const double keep = std::min(above, below) / std::max(above, below);
  for (double& value : coef) {
    if ((value > 0) == (above > below)) value *= keep;
  }
}

void finish(const Bounds& bounds, Solution& solution) {
  Extremes extremes;
  for (std::size_t row = 0; row < bounds.size; ++row) {
    const Box box(bounds, row);
    const double coef = solution.coef[row], product = solution.margins[row];
    if (!std::isfinite(product)) throw_overflow();
    extremes.include(box.slope_up(coef) - product, box.slope_down(coef) - product);
  }
  solution.violation = std::max(extremes.violation(), 0.0);
  solution.bias = choose_bias(bounds, solution);
  for (double& margin : solution.margins) margin += solution.bias;
}

double relative_gap(const Bounds& bounds, const Solution& solution, double squared_weights,
                    double squared_combined) {
  double primal = squared_weights / 2, dual = -squared_combined / 2;
  for (std::size_t row = 0; row < bounds.size; ++row) {
    const double positive = bounds.positive[row], negative = bounds.negative[row];
    const double margin = solution.margins[row], coef = solution.coef[row];
    primal += positive * std::max(0.0, 1 - margin) + negative * std::max(0.0, 1 + margin);
    dual += std::min(2 * negative + coef, 2 * positive - coef);
  }
  return (primal - dual) / primal;
}

void throw_overflow() {
  throw std::overflow_error(
      "The kernel's values overflow: scale the features, or lower gamma, degree or C");
}

}  // namespace pu_svm
