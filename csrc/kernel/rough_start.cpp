#include "kernel/rough_start.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "base/dual.hpp"
#include "kernel/low_rank.hpp"
#include "kernel/symmetric_product.hpp"

namespace pu_svm {
namespace {

// Smaller problems take a few milliseconds either way.
constexpr std::size_t least_rows = 1000;
constexpr std::size_t least_problems = 3;

constexpr std::size_t epochs = 8;
// One epoch in so many visits every row. The others pass over those whose margin is further than
// `reach` from moving them.
constexpr std::size_t epochs_per_full_one = 4;
constexpr double reach = 0.25;
// On the sum of the coefficients. It is small beside a row's own curvature, which is 1.
constexpr double least_penalty = 0.03;

// As in linear/coordinate_descent.hpp, sum(coef) = 0 becomes a penalty, which the bias follows.
class RoughDescent {
 public:
  RoughDescent(const LowRankKernel& kernel, const Bounds& bounds, const Routines& routines)
      : kernel_(kernel),
        bounds_(bounds),
        routines_(routines),
        coef_(bounds.size),
        margins_(bounds.size),
        weights_(kernel.rank) {
    double room = 0;
    for (std::size_t row = 0; row < bounds.size; ++row) {
      if (!Box(bounds, row).held_out()) rows_.push_back(Index(row));
      room += bounds.positive[row] + bounds.negative[row];
    }
    penalty_ = penalty_on_balance(least_penalty, room);
  }

  void run_epoch(bool is_full) {
    Indices active;
    for (Index row : rows_) {
      if (is_full || Box(bounds_, row).pull(coef_[row], margins_[row]) > -reach)
        active.push_back(row);
    }
    shuffle(active, random_);
    for (std::size_t k = 0; k < active.size(); ++k) {
      if (k + 4 < active.size()) prefetch(kernel_.row(active[k + 4]), kernel_.rank);
      visit(active[k]);
    }
    bias_ += penalty_ * balance_;
  }

  // Makes the coefficients sum to zero, by moving first the rows that are the most ready to move.
  std::vector<double> finish() {
    const bool raises = balance_ < 0;
    std::vector<std::pair<double, Index>> by_cost;
    for (Index row : rows_) {
      const Box box(bounds_, row);
      const double coef = coef_[row], margin = margins_[row];
      by_cost.emplace_back(raises ? margin - box.slope_up(coef) : box.slope_down(coef) - margin,
                           row);
    }
    std::sort(by_cost.begin(), by_cost.end());
    for (const auto& [cost, row] : by_cost) {
      const Box box(bounds_, row);
      const double stop = raises ? box.stop_up(coef_[row]) : box.stop_down(coef_[row]);
      if (std::abs(stop - coef_[row]) >= std::abs(balance_)) {
        coef_[row] -= balance_;
        break;
      }
      balance_ += stop - coef_[row];
      coef_[row] = stop;
    }
    return std::move(coef_);
  }

 private:
  void visit(Index row) {
    constexpr double unit = 1.0 / LowRankKernel::one;
    const std::int16_t* features = kernel_.row(row);
    const double coef = coef_[row];
    const double product = unit * routines_.short_dot(features, weights_.data(), kernel_.rank);
    margins_[row] = product + bias_ + penalty_ * balance_;
    coef_[row] = Box(bounds_, row).best_coef(coef, margins_[row], 1 / (1 + penalty_));
    const double change = coef_[row] - coef;
    if (change == 0) return;
    routines_.short_axpy(float(unit * change), features, weights_.data(), kernel_.rank);
    balance_ += change;
  }

  const LowRankKernel& kernel_;
  const Bounds& bounds_;
  const Routines& routines_;
  Indices rows_;  // those that are not held out
  std::vector<double> coef_;
  std::vector<double> margins_;  // as each row's last visit found it
  std::vector<float> weights_;   // Z' coef
  double bias_ = 0, balance_ = 0, penalty_;
  std::mt19937_64 random_;
};

std::vector<Solution> solve_roughly(const LowRankKernel& kernel,
                                    const std::vector<Bounds>& problems, const Routines& routines,
                                    ThreadPool& pool) {
  std::vector<RoughDescent> descents;
  for (const Bounds& bounds : problems) descents.emplace_back(kernel, bounds, routines);
  for (std::size_t epoch = 0; epoch < epochs; ++epoch) {
    const bool is_full = epoch % epochs_per_full_one == 0;
    pool.run(problems.size(), [&](std::size_t k) { descents[k].run_epoch(is_full); });
  }
  std::vector<Solution> solutions(problems.size());
  pool.run(problems.size(), [&](std::size_t k) { solutions[k].coef = descents[k].finish(); });
  return solutions;
}

}  // namespace

template <class Real>
std::vector<Solution> rough_starts(const Evaluator<Real>& evaluator,
                                   const std::vector<Bounds>& problems, const Routines& routines,
                                   ThreadPool& pool) {
  std::vector<Solution> starts =
      solve_roughly(approximate(evaluator, routines, pool), problems, routines, pool);
  symmetric_product(evaluator, starts, pool);
  return starts;
}

template std::vector<Solution> rough_starts(const Evaluator<float>&, const std::vector<Bounds>&,
                                            const Routines&, ThreadPool&);
template std::vector<Solution> rough_starts(const Evaluator<double>&, const std::vector<Bounds>&,
                                            const Routines&, ThreadPool&);

// The product pays by serving several problems, or by its symmetry where most rows are support
// vectors, as a row that counts in both classes nearly always is.
bool rough_starts_pay(const std::vector<Bounds>& problems, const Settings& settings) {
  if (problems.empty()) return false;
  const Bounds& bounds = problems.front();
  // A low limit on the iterations asks for less work than the product takes.
  const bool is_hurried =
      settings.max_iterations >= 0 && std::size_t(settings.max_iterations) < bounds.size;
  if (bounds.size < least_rows || is_hurried) return false;
  std::size_t soft_rows = 0;
  for (std::size_t row = 0; row < bounds.size; ++row) {
    soft_rows += bounds.positive[row] > 0 && bounds.negative[row] > 0;
  }
  return problems.size() >= least_problems || 2 * soft_rows >= bounds.size;
}

}  // namespace pu_svm
