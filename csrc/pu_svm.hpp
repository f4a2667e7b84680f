// The public interface of the core: libSVM's C-SVC, with two bounds for each row.
//
//   minimise    coef' K coef / 2 - sum_i min(2 a_i - coef_i, 2 b_i + coef_i)
//   subject to  sum_i coef_i = 0,  -b_i <= coef_i <= a_i
//
// Row i counts as a positive with penalty a_i and as a negative with penalty b_i. A row with both
// zero is held out. docs/architecture.md has the derivation.
//
// Errors are exceptions: std::invalid_argument, std::overflow_error, std::bad_alloc, Interrupted.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/matrix.hpp"
#include "base/stop.hpp"

namespace pu_svm {

enum class SimdLevel { portable, avx2, avx512 };
SimdLevel best_simd_level();

enum class KernelType { linear, poly, rbf, sigmoid, precomputed };

struct Kernel {
  KernelType type = KernelType::linear;
  double gamma = 1;
  double coef0 = 0;
  int degree = 3;
};

// Borrowed arrays, with one entry for each row.
struct Bounds {
  const double* positive = nullptr;
  const double* negative = nullptr;
  std::size_t size = 0;
};

struct Settings {
  double tolerance = 1e-3;           // on the largest violating pair, as in libSVM
  std::int64_t max_iterations = -1;  // negative: a limit that only a hopeless fit reaches
  int threads = 1;
  std::uint64_t seed = 0;
  StopCheck stop;
};

enum class Status { converged, iteration_limit, stalled };
enum class Method { automatic, smo, coordinate_descent, newton };
// Of kernel values, coarsest first. `integer` rounds the features to 16 bits.
enum class Precision { integer, single, full };

struct Solution {
  std::vector<double> coef;
  std::vector<double> margins;  // of every row, held out or not; the bias is included
  std::vector<double> weights;  // linear solvers only
  double bias = 0;
  double violation = 0;
  std::int64_t iterations = 0;
  Status status = Status::converged;
  Method method = Method::automatic;
  Precision precision = Precision::full;
};

// An earlier solution on the same matrix. Its coefficients are multiplied by `scale` (the ratio of
// the new C to the old) and then made feasible.
struct WarmStart {
  const Solution* solution = nullptr;
  double scale = 1;
};

// Solves any number of problems on one borrowed matrix.
class Trainer {
 public:
  virtual ~Trainer() = default;
  virtual Solution solve(const Bounds&, const WarmStart&, const Settings&) = 0;

  // A warm start for each of several problems, or none if solves from zero would be as quick.
  // Each start is made from its own problem's bounds alone.
  virtual std::vector<Solution> find_starts(const std::vector<Bounds>&, const Settings&) {
    return {};
  }
};

// Its solves share one cache, so they must not overlap in time.
std::unique_ptr<Trainer> make_kernel_trainer(const Matrix&, const Kernel&, std::size_t cache_bytes,
                                             SimdLevel);

// Its solves may run at once.
std::unique_ptr<Trainer> make_linear_trainer(const Matrix&, Method, SimdLevel);

// out_i = sum_j coef_j K(support_j, rows_i), well within the settings' tolerance. A row's result
// does not depend on the other rows or on the number of threads.
void kernel_product(const Matrix& support, const double* coef, const Kernel&, const Matrix& rows,
                    SimdLevel, const Settings&, double* out);

// For each row, the `count` others with the greatest linear or RBF kernel value, greatest first.
// Values within 1e-4 may count as tied. Ties follow the order of the rows, never the threads.
void nearest_rows(const Matrix& rows, const Kernel&, std::size_t count, SimdLevel, const Settings&,
                  Index* out);

// out_i = weights . rows_i
void linear_product(const double* weights, const Matrix& rows, SimdLevel, const Settings&,
                    double* out);

}  // namespace pu_svm
