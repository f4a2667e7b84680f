#include "linear/coordinate_descent.hpp"

#include <cmath>
#include <random>

#include "base/dual.hpp"

namespace pu_svm {
namespace {

// Steps past a coordinate's own optimum. Any factor under 2 still descends, and this one saves
// many epochs where rows are alike.
constexpr double over_relaxation = 1.5;
// At twice this, the bias and a lone free row would chase each other for ever.
constexpr double bias_damping = (2 - over_relaxation) / over_relaxation;
// Rows that were set aside are looked at again each time the violation falls by this factor.
constexpr double recheck_at = 0.01;

class CoordinateDescent {
 public:
  CoordinateDescent(const Design& design, const std::vector<double>& squared_norms,
                    const Bounds& bounds, const Settings& settings, ThreadPool& pool)
      : design_(design),
        squared_norms_(squared_norms),
        bounds_(bounds),
        settings_(settings),
        pool_(pool),
        random_(settings.seed) {}

  Solution solve(const WarmStart& start, double max_passes) {
    solution_.method = Method::coordinate_descent;
    solution_.coef = feasible_start(bounds_, start);
    solution_.weights = design_.combine(solution_.coef, pool_);
    solution_.margins.resize(bounds_.size);
    activate(blocked);
    const double visit_limit = max_passes * double(active_.size());
    choose_penalty();
    if (start.solution) bias_ = start.solution->bias;

    double target = settings_.tolerance, checked = blocked;
    for (double visits = 0;;) {
      if (solution_.iterations == settings_.max_iterations) return stop(Status::iteration_limit);
      if (visits > visit_limit) return stop(Status::stalled);
      visits += double(active_.size()) + 1;
      const double violation = run_epoch();
      ++solution_.iterations;
      if (checked == blocked) checked = violation;
      if (violation > std::max(target, checked * recheck_at)) continue;
      const bool balanced = violation <= target && try_to_balance();
      measure();
      visits += double(bounds_.size) / 2;
      if (balanced && solution_.violation <= settings_.tolerance) return std::move(solution_);
      if (violation <= target && solution_.violation < 4 * settings_.tolerance) target *= 0.8;
      checked = solution_.violation;
      activate(solution_.violation + std::abs(bias_ - solution_.bias));
    }
  }

 private:
  void choose_penalty() {
    double norms = 0, room = 0;
    for (Index row : active_) {
      norms += squared_norms_[row];
      room += bounds_.positive[row] + bounds_.negative[row];
    }
    // Small beside a row's own curvature, yet enough to move the bias when the bounds are tiny.
    penalty_ = std::max(0.15 * norms / double(active_.size()), 4 / room);
  }

  // Takes up the rows that would move if their margin changed by `reach`.
  void activate(double reach) {
    active_.clear();
    for (std::size_t row = 0; row < bounds_.size; ++row) {
      const Box box(bounds_, row);
      const double coef = solution_.coef[row], margin = solution_.margins[row];
      const double pull = std::max(box.slope_up(coef) - margin, margin - box.slope_down(coef));
      if (!box.held_out() && pull >= -reach) active_.push_back(Index(row));
    }
    reach_ = reach;
  }

  // By hand, because std::shuffle differs between standard libraries.
  void shuffle() {
    for (std::size_t k = active_.size(); k > 1; --k) {
      std::swap(active_[k - 1], active_[((random_() >> 32) * k) >> 32]);
    }
  }

  double run_epoch() {
    shuffle();
    double* weights = solution_.weights.data();
    Extremes seen{0, 0};
    std::size_t kept = 0;
    for (std::size_t k = 0; k < active_.size(); ++k) {
      if (k % 256 == 0) pool_.poll();
      if (k + 4 < active_.size()) design_.prefetch(active_[k + 4]);
      const Index row = active_[k];
      const Box box(bounds_, row);
      double& coef = solution_.coef[row];
      const double margin = design_.dot(row, weights) + bias_ + penalty_ * balance_;
      const double up = box.slope_up(coef) - margin, down = box.slope_down(coef) - margin;
      if (up < -reach_ && down > reach_) continue;
      active_[kept++] = row;
      if (up <= 0 && down >= 0) continue;
      seen.include(up, down);
      const double flexibility = over_relaxation / (squared_norms_[row] + penalty_);
      const double below = coef + (1 - margin) * flexibility,
                   above = coef - (1 + margin) * flexibility;
      const double moved = box.clip(std::min(below, std::max(above, box.kink)));
      design_.axpy(moved - coef, row, weights);
      balance_ += moved - coef;
      coef = moved;
    }
    active_.resize(kept);
    bias_ += bias_damping * penalty_ * balance_;
    reach_ = seen.violation() * 0.25;
    return seen.violation();
  }

  void adopt_balanced(std::vector<double> coef) {
    for (std::size_t row = 0; row < bounds_.size; ++row) {
      const double change = coef[row] - solution_.coef[row];
      if (change != 0) design_.axpy(change, row, solution_.weights.data());
    }
    solution_.coef = std::move(coef);
    balance_ = 0;
  }

  // An epoch sees each row at another moment, and only the active ones. This looks at them all.
  void measure() {
    design_.multiply(solution_.weights.data(), solution_.margins.data(), pool_);
    finish(bounds_, solution_);
  }

  bool try_to_balance() {
    std::vector<double> coef = solution_.coef;
    if (!balance_free_rows(bounds_, coef)) return false;
    adopt_balanced(std::move(coef));
    return true;
  }

  Solution stop(Status status) {
    std::vector<double> coef = solution_.coef;
    restore_balance(bounds_, coef);
    adopt_balanced(std::move(coef));
    measure();
    if (solution_.violation > settings_.tolerance) solution_.status = status;
    return std::move(solution_);
  }

  const Design& design_;
  const std::vector<double>& squared_norms_;
  const Bounds& bounds_;
  const Settings& settings_;
  ThreadPool& pool_;
  std::mt19937_64 random_;
  Solution solution_;
  Indices active_;
  double bias_ = 0, balance_ = 0, penalty_ = 1;
  double reach_ = blocked;  // a row this far from wanting to move is set aside
};

}  // namespace

Solution solve_coordinate_descent(const Design& design, const std::vector<double>& squared_norms,
                                  const Bounds& bounds, const WarmStart& start,
                                  const Settings& settings, double max_passes, ThreadPool& pool) {
  return CoordinateDescent(design, squared_norms, bounds, settings, pool).solve(start, max_passes);
}

}  // namespace pu_svm
