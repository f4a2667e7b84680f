// Training and scoring without a kernel, and the choice between the two linear solvers.
#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <stdexcept>

#include "base/dual.hpp"
#include "linear/coordinate_descent.hpp"
#include "linear/newton.hpp"

namespace pu_svm {
namespace {

constexpr std::size_t max_direct_features = 1500;
// What Newton's method costs with conjugate gradients, in passes of coordinate descent: where a few
// features outweigh the rest, which its preconditioner cures, and where the trouble lies elsewhere.
constexpr double passes_if_badly_scaled = 300, passes_if_well_scaled = 5000;

// Whether a hundredth of the features in use hold nearly all of the rows' squared length.
bool is_badly_scaled(const Matrix& matrix, ThreadPool& pool) {
  constexpr double nearly_all = 0.98;
  std::vector<double> squares(matrix.columns);
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    if (row % 1024 == 0) pool.poll();
    matrix.for_each(row, [&](std::size_t k, double value) { squares[k] += value * value; });
  }
  squares.erase(std::remove(squares.begin(), squares.end(), 0.0), squares.end());
  std::sort(squares.begin(), squares.end(), std::greater<>());
  const auto heavy_end = squares.begin() + std::ptrdiff_t((squares.size() + 99) / 100);
  return std::accumulate(squares.begin(), heavy_end, 0.0) >
         nearly_all * std::accumulate(squares.begin(), squares.end(), 0.0);
}

// The column means of a dense matrix whose rows lie far from the origin; otherwise nothing.
// The bias absorbs a shift, and both solvers lose speed and digits without it.
std::vector<double> distant_centre(const Matrix& matrix) {
  if (matrix.sparse()) return {};
  std::vector<double> mean(matrix.columns), squares(matrix.columns);
  const double share = 1 / double(matrix.rows);
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    matrix.for_each(row, [&](std::size_t k, double value) {
      mean[k] += share * value;
      squares[k] += share * value * value;
    });
  }
  double offset = 0, spread = 0, worst = 0;
  for (std::size_t k = 0; k < matrix.columns; ++k) {
    const double variance = std::max(0.0, squares[k] - mean[k] * mean[k]);
    offset += mean[k] * mean[k];
    spread += variance;
    worst = std::max(worst, mean[k] * mean[k] / (1 + variance));
  }
  return offset > 10 * spread || worst > 1e4 ? mean : std::vector<double>();
}

class LinearTrainer final : public Trainer {
 public:
  LinearTrainer(const Matrix& matrix, Method method, SimdLevel level)
      : method_(method),
        centre_(distant_centre(matrix)),
        design_(centred(matrix), routines_for(level)) {
    for (std::size_t row = 0; row < matrix.rows; ++row) {
      double norm = 0;
      design_.matrix.for_each(row, [&](std::size_t, double value) { norm += value * value; });
      if (!(norm < 1e140)) throw_overflow();
      squared_norms_.push_back(norm);
      largest_squared_norm_ = std::max(largest_squared_norm_, norm);
    }
  }

  Solution solve(const Bounds& bounds, const WarmStart& start, const Settings& settings) override {
    validate(design_.matrix.rows, bounds, start, settings);
    if (centre_.empty()) return run(bounds, start, settings);
    Solution shifted;
    if (start.solution && start.solution->weights.size() == centre_.size()) {
      shifted = *start.solution;
      shifted.bias += design_.dot(centre_, shifted.weights);
    }
    Solution solution =
        run(bounds, {shifted.coef.empty() ? nullptr : &shifted, start.scale}, settings);
    solution.bias -= design_.dot(centre_, solution.weights);
    return solution;
  }

 private:
  Matrix centred(Matrix matrix) {
    if (centre_.empty()) return matrix;
    centred_values_.reserve(matrix.stored);
    for (std::size_t row = 0; row < matrix.rows; ++row) {
      matrix.for_each(
          row, [&](std::size_t k, double value) { centred_values_.push_back(value - centre_[k]); });
    }
    matrix.values = centred_values_.data();
    matrix.single_precision = false;
    return matrix;
  }

  bool is_direct() const { return design_.matrix.columns <= max_direct_features; }

  // Roughly what Newton's method would cost, in passes of coordinate descent over all rows.
  double newton_passes() const {
    if (!is_direct()) return passes_if_badly_scaled;
    const double rows = double(design_.matrix.rows), features = double(design_.matrix.columns);
    const double length = double(design_.matrix.stored) / rows;
    const double gram = 2 * rows * length * std::min(length, features / 8);
    const double steps = 50, factorisation = features * features * features / 25;
    return steps / 2 + (gram + steps * factorisation) / (2 * rows * design_.cycles_per_row());
  }

  // Coordinate descent is quickest when it works, but crawls on tall or badly scaled data, where
  // Newton's method does not. Unless the shape decides, it gets as long as Newton's would take.
  Solution run(const Bounds& bounds, const WarmStart& start, const Settings& settings) const {
    ThreadPool pool(settings.threads, settings.stop);
    if (method_ == Method::coordinate_descent) {
      const double passes = settings.max_iterations < 0 ? 1e5 : blocked;
      return solve_coordinate_descent(design_, squared_norms_, bounds, start, settings, passes,
                                      pool);
    }
    const Matrix& matrix = design_.matrix;
    const bool tall = matrix.rows >= 10 * matrix.columns && newton_passes() <= 60;
    if (method_ == Method::newton || matrix.columns <= 32 || tall)
      return newton(bounds, start, settings, pool);
    Solution solution = solve_coordinate_descent(design_, squared_norms_, bounds, start, settings,
                                                 newton_passes(), pool);
    if (solution.status == Status::stalled && !is_direct() && !is_badly_scaled(matrix, pool)) {
      solution = resume(solution, settings, [&](const WarmStart& from, const Settings& rest) {
        return solve_coordinate_descent(design_, squared_norms_, bounds, from, rest,
                                        passes_if_well_scaled, pool);
      });
    }
    if (solution.status != Status::stalled) return solution;
    return resume(solution, settings, [&](const WarmStart& from, const Settings& rest) {
      return newton(bounds, from, rest, pool);
    });
  }

  // Goes on from a stalled solution, with the iterations that it left.
  template <class Solve>
  static Solution resume(const Solution& stalled, Settings rest, Solve solve) {
    if (rest.max_iterations >= 0) rest.max_iterations -= stalled.iterations;
    Solution solution = solve({&stalled, 1}, rest);
    solution.iterations += stalled.iterations;
    return solution;
  }

  Solution newton(const Bounds& bounds, const WarmStart& start, const Settings& settings,
                  ThreadPool& pool) const {
    const auto system = is_direct() ? direct_system(design_) : iterative_system(design_);
    return solve_newton(design_, *system, largest_squared_norm_, bounds, start, settings, pool);
  }

  Method method_;
  std::vector<double> centre_, centred_values_;
  Design design_;
  std::vector<double> squared_norms_;
  double largest_squared_norm_ = 0;
};

}  // namespace

std::unique_ptr<Trainer> make_linear_trainer(const Matrix& matrix, Method method, SimdLevel level) {
  validate(matrix);
  if (method == Method::smo) throw std::invalid_argument("SMO is a kernel trainer's method");
  return std::make_unique<LinearTrainer>(matrix, method, level);
}

void linear_product(const double* weights, const Matrix& rows, SimdLevel level,
                    const Settings& settings, double* out) {
  validate(rows);
  ThreadPool pool(settings.threads, settings.stop);
  Design(rows, routines_for(level)).multiply(weights, out, pool);
}

}  // namespace pu_svm
