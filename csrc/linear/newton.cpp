#include "linear/newton.hpp"

#include <cmath>

#include "linear/row_responses.hpp"

namespace pu_svm {
namespace {

// The slope of a row's response, over the width of its bounds: 1 / (the hinge's rounded width).
constexpr double first_stiffness = 0.5, max_stiffness = 1e6;
// An early round need only be solved to this share of the violation that is left.
constexpr double inner_accuracy = 0.1;
// A row is held for a round if its margin is further than this many violations from moving it.
constexpr double reach_in_violations = 0.5;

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
        rows_(design, bounds, pool) {}

  Solution solve(const WarmStart& start) {
    weights_.assign(design_.matrix.columns, 0);
    stiffness_ = first_stiffness;
    if (start.solution && start.solution->weights.size() == weights_.size()) {
      weights_ = start.solution->weights;
      bias_ = start.solution->bias;
      stiffness_ = 4 * first_stiffness;
    }
    refresh();
    rows_.begin_round(feasible_start(bounds_, start), stiffness_, blocked);
    double best = blocked, accuracy = inner_accuracy;
    for (int setbacks = 0;;) {
      const std::int64_t steps_before = steps_;
      solve_round(accuracy, false);
      Solution solution = measure();
      if (solution.violation <= tolerance_) {
        refresh();
        solve_round(0, true);
        solution = measure();
        if (solution.violation <= tolerance_ &&
            relative_gap(bounds_, solution, design_.dot(weights_, weights_),
                         design_.dot(combined_, combined_)) <= gap_tolerance(tolerance_))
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
      accuracy = inner_accuracy * std::min(solution.violation, 1 / stiffness_);
      // A steeper slope converges in fewer rounds, but makes each harder and rounds worse.
      const std::int64_t effort = steps_ - steps_before;
      stiffness_ = std::min(stiffness_ * (effort <= 3 ? 5 : 3), max_stiffness);
      rows_.begin_round(std::move(solution.coef), stiffness_,
                        reach_in_violations * solution.violation);
    }
  }

 private:
  // Computes anew what the steps update, since updates leave rounding behind.
  void refresh() {
    rows_.compute_margins(weights_, bias_);
    combined_ = design_.combine(rows_.coef(), pool_);
  }

  // Minimises over the active rows, and again over more of them while a held one should move.
  void solve_round(double accuracy, bool final) {
    for (;;) {
      minimise(accuracy, final);
      if (rows_.all_active()) return;
      rows_.compute_margins(weights_, bias_);
      const double pull = rows_.largest_held_pull();
      if (pull <= accuracy || steps_ >= max_steps_) return;
      rows_.activate(2 * std::max(rows_.reach(), pull));
    }
  }

  // Newton steps until no margin moves by more than `accuracy`.
  void minimise(double accuracy, bool final) {
    for (double moved = blocked, last_size = blocked;;) {
      const Totals totals = rows_.update(combined_);
      // With no free row, it may be that only a held one can stop the bias.
      if (totals.curvature == 0 && rows_.reach() < blocked) {
        rows_.compute_margins(weights_, bias_);
        rows_.activate(blocked);
        continue;
      }
      std::vector<double> step = combined_;
      for (std::size_t k = 0; k < step.size(); ++k) step[k] -= weights_[k];
      const double size = std::sqrt(design_.dot(step, step));
      if (!std::isfinite(size)) throw_overflow();
      if (steps_ >= max_steps_ || moved <= accuracy) return;
      const bool balanced = std::abs(totals.sum) <= 1e-11 * totals.size;
      if (final && balanced && size * largest_norm_ <= tolerance_ / 100) return;
      const bool only_rounding_is_left =
          moved < std::max(tolerance_ / 100, 1e-9) && size >= last_size / 2;
      if (only_rounding_is_left) return;
      last_size = size;
      step.push_back(balanced ? 0 : totals.sum);
      moved = take_step(std::move(step), totals.curvature > 0);
      ++steps_;
    }
  }

  // Returns the largest change of a margin that the whole step would make.
  double take_step(std::vector<double> step, bool any_free) {
    const std::vector<double> residual = step;
    if (any_free) {
      system_.solve(rows_.curvature(), stiffness_, step, pool_);
    } else {
      step.back() = step.back() == 0 ? 0 : std::copysign(1.0, step.back());  // flat in the bias
    }
    const double descent = design_.dot(residual, step), bias_step = step.back();
    if (!(descent > 0)) return 0;
    step.pop_back();
    const double largest = rows_.propose(step, bias_step);
    const double length = rows_.line_search(descent, design_.dot(step, step));
    design_.routines.full.axpy(length, step.data(), weights_.data(), step.size());
    rows_.advance(length);
    bias_ += length * bias_step;
    return length > 0 ? largest : 0;
  }

  Solution measure() const {
    Solution solution;
    solution.method = Method::newton;
    solution.iterations = steps_;
    solution.coef = rows_.coef();
    solution.weights = weights_;
    solution.margins = rows_.margins();
    for (double& margin : solution.margins) margin -= bias_;
    finish(bounds_, solution);
    return solution;
  }

  const Design& design_;
  NewtonSystem& system_;
  const double largest_norm_;
  const Bounds& bounds_;
  const double tolerance_;
  const std::int64_t max_steps_;
  ThreadPool& pool_;
  RowResponses rows_;
  std::vector<double> weights_, combined_;  // w, and X' coef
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
