#include "linear/coordinate_descent.hpp"

#include <cmath>
#include <optional>
#include <random>

#include "base/dual.hpp"
#include "linear/momentum.hpp"

namespace pu_svm {
namespace {

// Steps past a coordinate's own optimum. Any factor under 2 still descends, and this one saves
// many epochs where rows are alike.
constexpr double over_relaxation = 1.3;
// At twice this, the bias and a lone free row would chase each other for ever.
constexpr double bias_damping = (2 - over_relaxation) / over_relaxation;
// Rows that were set aside are looked at again each time the violation falls by this factor.
constexpr double recheck_at = 0.01;
// Under momentum, also after as many visits as this many passes over all the rows make.
constexpr double passes_between_rechecks = 8;
// Momentum starts when a few plain epochs keep more than this share of the violation.
constexpr int trial_epochs = 3;
constexpr double slow_decline = 0.6;
// A target is set this far under what is needed, since an epoch sees the violation only roughly.
constexpr double safety = 0.8;
// The share of its work so far that a solve within the tolerance may add, to close the gap.
constexpr double gap_effort = 1;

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
    visit_limit_ = max_passes * double(active_.size());
    choose_penalty();
    if (start.solution) bias_ = start.solution->bias;

    for (double target = settings_.tolerance;;) {
      const double violation = descend(target);
      if (violation == blocked) return stop();
      const bool balanced = violation <= target && try_to_balance();
      measure();
      if (balanced && solution_.violation <= settings_.tolerance) {
        const double squared = design_.dot(solution_.weights, solution_.weights);
        const double excess =
            relative_gap(bounds_, solution_, squared, squared) / gap_tolerance(settings_.tolerance);
        if (!(excess > 1)) return std::move(solution_);
        if (!accepted_) visit_limit_ = (1 + gap_effort) * visits_;
        accepted_ = solution_;
        target = safety * std::min(target, solution_.violation) / excess;  // they fall together
      } else if (violation <= target && solution_.violation < 4 * settings_.tolerance) {
        target *= safety;
      }
      checked_ = solution_.violation;
      activate(solution_.violation + std::abs(bias_ - solution_.bias));
    }
  }

 private:
  bool may_continue() const {
    return solution_.iterations != settings_.max_iterations && visits_ <= visit_limit_;
  }

  // Runs epochs until it is time to look at all the rows. Returns the violation among the active
  // ones, or `blocked` at a limit.
  double descend(double target) {
    double earlier = blocked;
    for (int epoch = 1; may_continue(); ++epoch) {
      const double violation = run_epoch();
      if (checked_ == blocked) checked_ = violation;
      if (violation <= std::max(target, checked_ * recheck_at)) return violation;
      if (epoch % trial_epochs == 1) earlier = violation;
      if (epoch % trial_epochs == 0 && violation > slow_decline * earlier)
        run_with_momentum(std::max(safety * target, checked_ * recheck_at));
    }
    return blocked;
  }

  void choose_penalty() {
    double norms = 0, room = 0;
    for (Index row : active_) {
      norms += squared_norms_[row];
      room += bounds_.positive[row] + bounds_.negative[row];
    }
    // It is small beside a row's own curvature.
    penalty_ = penalty_on_balance(0.15 * norms / double(active_.size()), room);
  }

  // Takes up the rows that would move if their margin changed by `reach`.
  void activate(double reach) {
    active_ = rows_where([&](Index row, const Box& box) {
      return box.pull(solution_.coef[row], solution_.margins[row]) >= -reach;
    });
    reach_ = reach;
  }

  template <class Test>
  Indices rows_where(Test test) const {
    Indices rows;
    for (std::size_t row = 0; row < bounds_.size; ++row) {
      const Box box(bounds_, row);
      if (!box.held_out() && test(Index(row), box)) rows.push_back(Index(row));
    }
    return rows;
  }

  // Visits the active rows in random order, and returns the violation among them. Each moves by
  // `length()` times the way to its own optimum, and then moved(row, change, slope) is called.
  template <class MarginOf, class Length, class Moved>
  double sweep(MarginOf margin_of, Length length, Moved moved) {
    shuffle(active_, random_);
    visits_ += double(active_.size()) + 1;
    ++solution_.iterations;
    Extremes seen{0, 0};
    std::size_t kept = 0;
    for (std::size_t k = 0; k < active_.size(); ++k) {
      if (k % 256 == 0) pool_.poll();
      if (k + 4 < active_.size()) design_.prefetch_row(active_[k + 4]);
      const Index row = active_[k];
      const Box box(bounds_, row);
      const double coef = solution_.coef[row], margin = margin_of(row) + bias_;
      const double up = box.slope_up(coef) - margin, down = box.slope_down(coef) - margin;
      if (up < -reach_ && down > reach_) continue;
      active_[kept++] = row;
      if (up <= 0 && down >= 0) continue;
      seen.include(up, down);
      const double flexibility = length() / (squared_norms_[row] + penalty_);
      solution_.coef[row] = box.best_coef(coef, margin, flexibility);
      moved(row, solution_.coef[row] - coef, up > 0 ? up : down);
    }
    active_.resize(kept);
    reach_ = seen.violation() * 0.25;
    return seen.violation();
  }

  double run_epoch() {
    double* weights = solution_.weights.data();
    const double violation =
        sweep([&](Index row) { return design_.dot(row, weights) + penalty_ * balance_; },
              [] { return over_relaxation; },
              [&](Index row, double change, double) {
                design_.axpy(change, row, weights);
                balance_ += change;
              });
    bias_ += bias_damping * penalty_ * balance_;
    return violation;
  }

  // Runs accelerated epochs, with the bias fixed, until the violation is under `goal` or the
  // momentum points uphill (the gradient restart of O'Donoghue and Candes 2015).
  void run_with_momentum(double goal) {
    Momentum momentum(design_, solution_.weights, balance_);
    const double recheck_visits = passes_between_rechecks * double(bounds_.size);
    double recheck = visits_ + recheck_visits;
    for (int epoch = 1; may_continue(); ++epoch) {
      if (visits_ > recheck) {
        recheck = visits_ + recheck_visits;
        active_ = rows_where([](Index, const Box&) { return true; });
      }
      const double share = 1 / double(active_.size() + 1);
      double ascent = 0;
      const double violation = sweep(
          [&](Index row) {
            momentum.advance(share);
            return momentum.dot(row) + penalty_ * momentum.balance();
          },
          [&] { return momentum.length(); },
          [&](Index row, double change, double slope) {
            ascent += slope * momentum.lag(row);
            momentum.move(row, change);
          });
      if (violation <= goal || (ascent > 0 && epoch > trial_epochs)) break;
    }
    momentum.settle();
    // The bias waits for a plain epoch. This balance may have overshot, and following it can cycle.
    balance_ = momentum.balance();
    // A row whose lead rests on a corner is still a little short of it, so it is taken up again.
    std::vector<bool> was_active(bounds_.size);
    for (Index row : active_) was_active[row] = true;
    active_ = rows_where(
        [&](Index row, const Box&) { return was_active[row] || momentum.lag(row) != 0; });
    for (Index row : active_) {
      solution_.coef[row] = Box(bounds_, row).clip(solution_.coef[row] + momentum.lag(row));
    }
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
    visits_ += double(bounds_.size) / 2;
  }

  bool try_to_balance() {
    std::vector<double> coef = solution_.coef;
    if (!balance_free_rows(bounds_, coef)) return false;
    adopt_balanced(std::move(coef));
    return true;
  }

  Solution stop() {
    std::vector<double> coef = solution_.coef;
    restore_balance(bounds_, coef);
    adopt_balanced(std::move(coef));
    measure();
    if (accepted_ && accepted_->violation < solution_.violation) {
      accepted_->iterations = solution_.iterations;
      return std::move(*accepted_);
    }
    const bool limited = solution_.iterations == settings_.max_iterations;
    if (solution_.violation > settings_.tolerance)
      solution_.status = limited ? Status::iteration_limit : Status::stalled;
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
  std::optional<Solution> accepted_;  // meets the tolerance, but its duality gap is still open
  double visits_ = 0, visit_limit_ = 0;
  double checked_ = blocked;  // the violation when all the rows were last seen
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
