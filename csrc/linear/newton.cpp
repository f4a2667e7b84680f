#include "linear/newton.hpp"

#include <cmath>
#include <numeric>

#include "base/dual.hpp"

namespace pu_svm {
namespace {

// The slope of a row's response, over the width of its bounds: 1 / (the hinge's rounded width).
constexpr double first_stiffness = 0.5, max_stiffness = 1e6;
// An early round need only be solved to this share of the violation that is left.
constexpr double inner_accuracy = 0.1;

// A row's coefficient as a function of its margin: five pieces, of which the odd ones slope.
struct Response {
  Box box;
  double anchor, slope;

  double below(double margin) const { return anchor + slope * (1 - margin); }
  double above(double margin) const { return anchor - slope * (1 + margin); }
  double at(double margin) const {
    return box.clip(std::min(below(margin), std::max(above(margin), box.kink)));
  }
};

class Newton {
 public:
  Newton(const Design& design, NewtonSystem& system, double largest_squared_norm,
         const Bounds& bounds, const Settings& settings, ThreadPool& pool)
      : design_(design),
        system_(system),
        largest_norm_(std::sqrt(largest_squared_norm)),
        bounds_(bounds),
        tolerance_(settings.tolerance),
        max_steps_(settings.max_iterations >= 0 ? settings.max_iterations : 10'000),
        pool_(pool),
        coef_(bounds.size),
        curvature_(bounds.size),
        change_(bounds.size),
        margins_(bounds.size) {}

  Solution solve(const WarmStart& start) {
    anchor_ = feasible_start(bounds_, start);
    weights_.assign(design_.matrix.columns, 0);
    stiffness_ = first_stiffness;
    if (start.solution && start.solution->weights.size() == weights_.size()) {
      weights_ = start.solution->weights;
      bias_ = start.solution->bias;
      stiffness_ = 4 * first_stiffness;
    }
    double best = blocked, accuracy = inner_accuracy;
    for (int setbacks = 0;;) {
      const std::int64_t steps_before = steps_;
      minimise(accuracy, false);
      Solution solution = measure();
      if (solution.violation <= tolerance_) {
        minimise(0, true);
        solution = measure();
        if (solution.violation <= tolerance_ &&
            relative_gap(solution) <= std::max(tolerance_ / 10, 1e-11))
          return solution;
      }
      setbacks = solution.violation < 0.99 * best ? 0 : setbacks + 1;
      best = std::min(best, solution.violation);
      if (steps_ >= max_steps_ || setbacks > 30) {
        if (steps_ >= max_steps_) {
          solution.status = Status::iteration_limit;
        } else if (solution.violation > tolerance_) {  // or else only rounding keeps the gap open
          solution.status = Status::stalled;
        }
        return solution;
      }
      anchor_ = coef_;
      accuracy = inner_accuracy * std::min(solution.violation, 1 / stiffness_);
      // A steeper slope converges in fewer rounds, but makes each harder and rounds worse.
      const std::int64_t effort = steps_ - steps_before;
      stiffness_ = std::min(stiffness_ * (effort <= 3 ? 5 : 3), max_stiffness);
    }
  }

 private:
  // In proportion to the row's bounds, so that a weight acts exactly as repeating the row does.
  Response response(std::size_t row) const {
    const Box box(bounds_, row);
    return {box, anchor_[row], stiffness_ * (box.upper - box.lower)};
  }

  void update_row(std::size_t row) {
    const Response curve = response(row);
    const double coef = curve.at(margins_[row]);
    curvature_[row] = curve.box.is_free(coef) ? curve.box.upper - curve.box.lower : 0;
    if (coef == coef_[row]) return;
    design_.axpy(coef - coef_[row], row, combined_.data());
    coef_[row] = coef;
  }

  // Newton steps until no margin moves by more than `accuracy`.
  void minimise(double accuracy, bool final) {
    if (final || combined_.empty()) {  // updates leave rounding behind
      design_.multiply(weights_.data(), margins_.data(), pool_);
      for (double& margin : margins_) margin += bias_;
      combined_ = design_.combine(coef_, pool_);
    }
    for (double moved = blocked, last_size = blocked;;) {
      for (std::size_t row = 0; row < bounds_.size; ++row) {
        if (row % 1024 == 0) pool_.poll();
        update_row(row);
      }
      std::vector<double> step = combined_;
      for (std::size_t k = 0; k < step.size(); ++k) step[k] -= weights_[k];
      const double size = std::sqrt(design_.dot(step, step));
      const double balance = std::accumulate(coef_.begin(), coef_.end(), 0.0);
      if (!std::isfinite(size)) throw_overflow();
      if (steps_ >= max_steps_ || moved <= accuracy) return;
      const bool balanced = is_balanced(balance);
      if (final && balanced && size * largest_norm_ <= tolerance_ / 100) return;
      const bool only_rounding_is_left =
          moved < std::max(tolerance_ / 100, 1e-9) && size >= last_size / 2;
      if (only_rounding_is_left) return;
      last_size = size;
      step.push_back(balanced ? 0 : balance);
      moved = take_step(std::move(step));
      ++steps_;
    }
  }

  bool is_balanced(double balance) const {
    double total = 0;
    for (double coef : coef_) total += std::abs(coef);
    return std::abs(balance) <= 1e-11 * total;
  }

  // Returns the largest change of a margin that the whole step would make.
  double take_step(std::vector<double> step) {
    const std::vector<double> residual = step;
    if (std::any_of(curvature_.begin(), curvature_.end(), [](double c) { return c > 0; })) {
      system_.solve(curvature_, stiffness_, step, pool_);
    } else {
      step.back() = step.back() == 0 ? 0 : std::copysign(1.0, step.back());  // flat in the bias
    }
    const double descent = design_.dot(residual, step), bias_step = step.back();
    if (!(descent > 0)) return 0;
    step.pop_back();
    design_.multiply(step.data(), change_.data(), pool_);
    double largest = 0;
    for (double& change : change_) largest = std::max(largest, std::abs(change += bias_step));
    const double length = line_search(descent, design_.dot(step, step));
    const auto& axpy = design_.routines.full.axpy;
    axpy(length, step.data(), weights_.data(), step.size());
    axpy(length, change_.data(), margins_.data(), change_.size());
    bias_ += length * bias_step;
    return length > 0 ? largest : 0;
  }

  // The root in (0, 1] of the objective's derivative along the step, which is piecewise linear,
  // rises, and starts at -descent. Only the rows that change piece are looked at more than once.
  double line_search(double descent, double curvature) {
    crossing_.clear();
    for (std::size_t row = 0; row < bounds_.size; ++row) {
      const Response curve = response(row);
      const double change = change_[row], end = curve.at(margins_[row] + change);
      if (end == coef_[row]) continue;
      const bool same_slope = curvature_[row] > 0 && curve.box.is_free(end) &&
                              (end < curve.box.kink) == (coef_[row] < curve.box.kink);
      if (same_slope) {
        curvature += curve.slope * change * change;
      } else {
        crossing_.push_back(Index(row));
      }
    }
    double low = 0, high = 1, length = 1;
    for (int iteration = 0; iteration < 100; ++iteration) {
      pool_.poll();
      double derivative = length * curvature - descent, second = curvature;
      for (Index row : crossing_) {
        const Response curve = response(row);
        const double change = change_[row], coef = curve.at(margins_[row] + length * change);
        derivative += (coef_[row] - coef) * change;
        second += curve.box.is_free(coef) ? curve.slope * change * change : 0;
      }
      if (std::abs(derivative) <= 1e-3 * descent || (length == 1 && derivative < 0)) return length;
      (derivative < 0 ? low : high) = length;
      length -= derivative / second;
      if (!(length > low && length < high)) length = (low + high) / 2;
    }
    return low;
  }

  Solution measure() const {
    Solution solution;
    solution.method = Method::newton;
    solution.iterations = steps_;
    solution.coef = coef_;
    solution.weights = weights_;
    solution.margins = margins_;
    for (double& margin : solution.margins) margin -= bias_;
    finish(bounds_, solution);
    return solution;
  }

  double relative_gap(const Solution& solution) const {
    double primal = design_.dot(weights_, weights_) / 2,
           dual = -design_.dot(combined_, combined_) / 2;
    for (std::size_t row = 0; row < bounds_.size; ++row) {
      const double positive = bounds_.positive[row], negative = bounds_.negative[row];
      const double margin = solution.margins[row];
      primal += positive * std::max(0.0, 1 - margin) + negative * std::max(0.0, 1 + margin);
      const double coef = coef_[row], kink = positive - negative;
      dual += coef <= kink ? 2 * negative + coef : 2 * positive - coef;
    }
    return (primal - dual) / primal;
  }

  const Design& design_;
  NewtonSystem& system_;
  const double largest_norm_;
  const Bounds& bounds_;
  const double tolerance_;
  const std::int64_t max_steps_;
  ThreadPool& pool_;
  std::vector<double> anchor_, coef_, curvature_, change_, margins_;  // of each row
  std::vector<double> weights_, combined_;                            // w, and X' coef
  Indices crossing_;
  double bias_ = 0, stiffness_ = 1;
  std::int64_t steps_ = 0;
};

}  // namespace

Solution solve_newton(const Design& design, NewtonSystem& system, double largest_squared_norm,
                      const Bounds& bounds, const WarmStart& start, const Settings& settings,
                      ThreadPool& pool) {
  return Newton(design, system, largest_squared_norm, bounds, settings, pool).solve(start);
}

}  // namespace pu_svm
