#include "kernel/smo.hpp"

#include <cmath>

#include "kernel/active_set.hpp"
#include "kernel/working_set.hpp"

namespace pu_svm {
namespace {

// A working set has half as many rows as are free, since those are the ones that pull at each
// other. The smallest one's kernel matrix fits in a core's second-level cache.
constexpr std::size_t smallest_working_set = 384, largest_working_set = 1024;
// A round ends when its violation has fallen to this share of the whole problem's. After a warm
// start the rows outside the working set are nearly done, so it pays to go further.
constexpr double cold_progress = 0.3, warm_progress = 0.1;
// A solve from zero samples its working sets until it has tried each row about this many times.
constexpr std::size_t sampling_sweeps = 8;
// The settled rows are set aside once the others are under this share.
constexpr double shrink_at = 0.7;

template <class Real>
class Smo {
 public:
  Smo(KernelMatrix<Real>& kernel, const Bounds& bounds, const Settings& settings,
      const Routines& routines, ThreadPool& pool)
      : kernel_(kernel),
        bounds_(bounds),
        tolerance_(settings.tolerance),
        max_steps_(settings.max_iterations >= 0
                       ? settings.max_iterations
                       : std::max<std::int64_t>(20'000'000, 1000 * std::int64_t(bounds.size))),
        routines_(routines),
        pool_(pool),
        working_set_(bounds, routines.of<Real>()) {}

  Solution solve(const WarmStart& start) {
    solution_.method = Method::smo;
    solution_.coef = feasible_start(bounds_, start);
    Level all = make_level(first_indices(bounds_.size));
    if (is_fold()) expect_more_solves();
    if (start.solution) {
      load_start(start, all);
      inner_progress_ = warm_progress;
    } else {
      all.active.sample_for(sampling_sweeps * bounds_.size);
    }
    descend(all, tolerance_);
    expect_more_solves();  // if a second one comes, it is seldom the last
    solution_.margins.assign(all.active.products(), all.active.products() + bounds_.size);
    finish(bounds_, solution_);
    return std::move(solution_);
  }

 private:
  struct Level {
    ActiveSet active;
    ColumnSet<Real> columns;
  };

  bool is_fold() const {
    for (std::size_t row = 0; row < bounds_.size; ++row) {
      if (Box(bounds_, row).held_out()) return true;
    }
    return false;
  }

  // Solves on one matrix share most of their support vectors.
  void expect_more_solves() {
    for (std::size_t row = 0; row < bounds_.size; ++row) kernel_.expect_reuse(Index(row));
  }

  Level make_level(Indices rows) const {
    Level level{ActiveSet(rows.size(), routines_), {std::move(rows), {}}};
    for (std::size_t place = 0; place < level.active.size(); ++place) refresh(level, place);
    return level;
  }

  void refresh(Level& level, std::size_t place) const {
    const Index row = level.columns.rows[place];
    level.active.set_slopes(place, Box(bounds_, row), solution_.coef[row]);
  }

  // The start's margins give most of K coef: only the rows that moved to be feasible are missing.
  void load_start(const WarmStart& start, Level& all) {
    const Solution& earlier = *start.solution;
    Combination moved, whole;
    for (std::size_t row = 0; row < bounds_.size; ++row) {
      const double coef = solution_.coef[row], change = coef - start.scale * earlier.coef[row];
      whole.add(Index(row), coef);
      if (std::abs(change) > 1e-13 * std::abs(coef)) moved.add(Index(row), change);
    }
    const bool reuse = moved.rows.size() < whole.rows.size();
    for (std::size_t row = 0; reuse && row < bounds_.size; ++row) {
      all.active.products()[row] = start.scale * (earlier.margins[row] - earlier.bias);
    }
    kernel_.add_product(reuse ? moved : whole, all.columns, all.active.products(), pool_);
  }

  void descend(Level& level, double target) {
    ActiveSet& active = level.active;
    for (bool may_shrink = false; solution_.status == Status::converged;) {
      const std::size_t working_set_size =
          std::clamp(round_up(active.free_rows() / 2, column_padding), smallest_working_set,
                     largest_working_set);
      const Extremes extremes = active.survey(working_set_size);
      const double violation = extremes.violation();
      if (std::isnan(violation) || violation > blocked) throw_overflow();
      if (violation <= target) return;
      if (solution_.iterations >= max_steps_) {
        solution_.status = Status::iteration_limit;
        return;
      }
      if (may_shrink && active.size() > working_set_size) {
        const double low = extremes.down, high = extremes.up;
        if (active.estimate_share_of_contenders(low, high) < shrink_at) {
          descend_on(level, active.contenders(low, high), target);
          may_shrink = false;
          continue;
        }
      }
      run_round(level, extremes, target);
      may_shrink = true;
    }
  }

  // Solves for the given places alone, then brings the others up to date.
  void descend_on(Level& level, const Indices& places, double target) {
    const Indices& rows = level.columns.rows;
    double* product = level.active.products();
    Indices kept_rows, other_places;
    ColumnSet<Real> others;
    std::vector<double> before;
    for (std::size_t place = 0; place < rows.size(); ++place) {
      if (kept_rows.size() < places.size() && std::size_t(places[kept_rows.size()]) == place) {
        kept_rows.push_back(rows[place]);
        before.push_back(solution_.coef[rows[place]]);
      } else {
        other_places.push_back(Index(place));
        others.rows.push_back(rows[place]);
      }
    }
    Level inner = make_level(std::move(kept_rows));
    for (std::size_t k = 0; k < places.size(); ++k) inner.active.products()[k] = product[places[k]];

    descend(inner, target);

    Combination change;
    for (std::size_t k = 0; k < places.size(); ++k) {
      const Index row = inner.columns.rows[k];
      change.add(row, solution_.coef[row] - before[k]);
      product[places[k]] = inner.active.products()[k];
      refresh(level, places[k]);
    }
    std::vector<double> missed(round_up(other_places.size(), column_padding));
    kernel_.add_product(change, others, missed.data(), pool_);
    for (std::size_t k = 0; k < other_places.size(); ++k) product[other_places[k]] += missed[k];
  }

  void run_round(Level& level, const Extremes& extremes, double target) {
    const Indices& places = level.active.chosen();
    Indices rows;
    std::vector<double> product;
    for (Index place : places) {
      rows.push_back(level.columns.rows[place]);
      product.push_back(level.active.products()[place]);
    }
    working_set_.load(rows, solution_.coef, product, extremes.middle(), kernel_, pool_);
    // Polishing a working set is wasted while the rows outside it are far from done.
    const bool whole = places.size() == level.active.size();
    const double tolerance =
        std::max(0.9 * target, (whole ? 1e-4 : inner_progress_) * extremes.violation());
    const std::int64_t budget = whole ? 100'000 : 10 * std::int64_t(rows.size());
    solution_.iterations +=
        working_set_.solve(tolerance, std::min(budget, max_steps_ - solution_.iterations));

    Combination change;
    for (std::size_t k = 0; k < rows.size(); ++k) {
      change.add(rows[k], working_set_.coef(k) - solution_.coef[rows[k]]);
      solution_.coef[rows[k]] = working_set_.coef(k);
      refresh(level, places[k]);
    }
    for (Index row : change.rows) {
      if (Box(bounds_, row).is_free(solution_.coef[row])) kernel_.expect_reuse(row);
    }
    if (change.rows.empty()) solution_.status = Status::stalled;
    kernel_.add_product(change, level.columns, level.active.products(), pool_);
    pool_.poll();
  }

  KernelMatrix<Real>& kernel_;
  const Bounds& bounds_;
  const double tolerance_;
  const std::int64_t max_steps_;
  const Routines& routines_;
  ThreadPool& pool_;
  WorkingSet<Real> working_set_;
  double inner_progress_ = cold_progress;
  Solution solution_;
};

}  // namespace

template <class Real>
Solution solve_smo(KernelMatrix<Real>& kernel, const Bounds& bounds, const WarmStart& start,
                   const Settings& settings, const Routines& routines, ThreadPool& pool) {
  return Smo<Real>(kernel, bounds, settings, routines, pool).solve(start);
}

template Solution solve_smo(KernelMatrix<float>&, const Bounds&, const WarmStart&, const Settings&,
                            const Routines&, ThreadPool&);
template Solution solve_smo(KernelMatrix<double>&, const Bounds&, const WarmStart&, const Settings&,
                            const Routines&, ThreadPool&);

}  // namespace pu_svm
