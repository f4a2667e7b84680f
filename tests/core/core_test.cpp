// The core through its public header, with no Python, so that sanitizers can watch all of it.
// Run by scripts/sanitize.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <random>
#include <stdexcept>
#include <string>
#include <thread>

#include "pu_svm.hpp"

using namespace pu_svm;

namespace {

int passed = 0, failed = 0;

void expect(bool holds, const std::string& what) {
  ++(holds ? passed : failed);
  if (!holds) std::printf("FAILED: %s\n", what.c_str());
}

template <class Error>
bool throws(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error&) {
    return true;
  }
  return false;
}

// Hard, soft and held-out rows, in every storage that the core takes.
struct Sample {
  std::size_t rows, columns;
  std::vector<double> dense, values, positive, negative;
  std::vector<float> single;
  std::vector<std::int64_t> starts{0};
  Indices indices;

  Sample(std::size_t n, std::size_t d, double density) : rows(n), columns(d) {
    std::mt19937 random(unsigned(n + d));
    std::uniform_real_distribution<double> uniform;
    for (std::size_t row = 0; row < n; ++row) {
      for (std::size_t k = 0; k < d; ++k) {
        const bool present = k < 3 || uniform(random) < density;
        single.push_back(present ? float(uniform(random) - (k == 0 ? row % 2 : 0.5)) / 2 : 0);
        dense.push_back(single.back());
        if (present) values.push_back(dense.back()), indices.push_back(Index(k));
      }
      starts.push_back(std::int64_t(values.size()));
      const double p = row % 5 == 4 ? uniform(random) : row % 2, weight = row % 11 != 10;
      positive.push_back(weight * p);
      negative.push_back(weight * (1 - p));
    }
  }

  Bounds bounds() const { return {positive.data(), negative.data(), rows}; }
  Matrix as_dense() const { return {rows, columns, dense.size(), dense.data()}; }
  Matrix as_single() const { return {rows, columns, single.size(), single.data(), true}; }
  Matrix as_sparse() const {
    return {rows, columns, values.size(), values.data(), false, starts.data(), indices.data()};
  }

  std::vector<double> gram(const Kernel& kernel) const {
    std::vector<double> result(rows * rows);
    for (std::size_t i = 0; i < rows; ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        double dot = 0, distance = 0;
        for (std::size_t k = 0; k < columns; ++k) {
          const double a = dense[i * columns + k], b = dense[j * columns + k];
          dot += a * b;
          distance += (a - b) * (a - b);
        }
        const double shifted = kernel.gamma * dot + kernel.coef0;
        double value = dot;
        if (kernel.type == KernelType::poly) value = std::pow(shifted, kernel.degree);
        if (kernel.type == KernelType::rbf) value = std::exp(-kernel.gamma * distance);
        if (kernel.type == KernelType::sigmoid) value = std::tanh(shifted);
        result[i * rows + j] = result[j * rows + i] = value;
      }
    }
    return result;
  }

  // Judged from the coefficients alone, by the gap of each row's two copies.
  bool is_optimal(const Solution& solution, const std::vector<double>& gram, double tol) const {
    double sum = 0;
    for (std::size_t i = 0; i < rows; ++i) {
      double margin = solution.bias;
      for (std::size_t j = 0; j < rows; ++j) margin += gram[i * rows + j] * solution.coef[j];
      const double coef = solution.coef[i], a = positive[i], b = negative[i];
      const double loss = a * std::max(0.0, 1 - margin) + b * std::max(0.0, 1 + margin);
      const double gap = loss - std::min(2 * a - coef, 2 * b + coef) + coef * margin;
      if (coef > a || coef < -b || gap > 1.5 * tol * (a + b)) return false;
      if (!(std::abs(margin - solution.margins[i]) <= tol)) return false;
      sum += coef;
    }
    return solution.status == Status::converged && std::abs(sum) < 1e-6;
  }
};

Settings settings_with(double tolerance, int threads) {
  Settings settings;
  settings.tolerance = tolerance;
  settings.threads = threads;
  return settings;
}

void check_trainer(const Sample& sample, Trainer& trainer, const std::vector<double>& gram,
                   const std::string& name) {
  const Solution cold = trainer.solve(sample.bounds(), {}, settings_with(1e-3, 3));
  expect(sample.is_optimal(cold, gram, 1e-3), name + ", cold");
  const Solution warm = trainer.solve(sample.bounds(), {&cold, 1.1}, settings_with(1e-6, 3));
  expect(sample.is_optimal(warm, gram, 1e-6), name + ", warm");
}

void check_scoring(const Sample& sample, const Matrix& matrix, const Kernel& kernel,
                   const std::vector<double>& gram, SimdLevel level, const std::string& name) {
  std::vector<double> out(sample.rows);
  const std::vector<double>& coef = sample.positive;
  kernel_product(matrix, coef.data(), kernel, sample.as_sparse(), level, settings_with(1e-2, 3),
                 out.data());
  for (std::size_t k = 0; k < gram.size(); ++k)
    out[k / sample.rows] -= gram[k] * coef[k % sample.rows];
  expect(std::all_of(out.begin(), out.end(), [](double error) { return std::abs(error) < 1e-3; }),
         name + ", scoring");
}

void check_neighbours(const Sample& sample, const Matrix& matrix, const Kernel& kernel,
                      const std::vector<double>& gram, SimdLevel level, const std::string& name) {
  const std::size_t n = sample.rows, count = std::min<std::size_t>(3, n - 1);
  Indices nearest(n * count);
  nearest_rows(matrix, kernel, count, level, settings_with(1, 3), nearest.data());
  bool right = true;
  for (std::size_t row = 0; row < n; ++row) {
    std::vector<double> others(gram.begin() + row * n, gram.begin() + (row + 1) * n);
    others.erase(others.begin() + row);
    std::partial_sort(others.begin(), others.begin() + count, others.end(), std::greater<>());
    for (std::size_t k = 0; k < count; ++k) {
      right &= std::abs(gram[row * n + nearest[row * count + k]] - others[k]) < 1e-4;
    }
  }
  expect(right, name + ", neighbours");
}

void test_solvers(const Sample& sample) {
  const Matrix matrices[] = {sample.as_dense(), sample.as_single(), sample.as_sparse()};
  const std::size_t cache_sizes[] = {0, 300 * 4 * (sample.rows + 64), 1 << 26};
  for (int type = 0; type < 4; ++type) {
    const Kernel kernel{KernelType(type), 0.5, 0.25, 3};
    const std::vector<double> gram = sample.gram(kernel);
    for (int level = 0; level <= int(best_simd_level()); ++level) {
      const std::string name = std::to_string(sample.rows) + " x " +
                               std::to_string(sample.columns) + ", kernel " + std::to_string(type) +
                               ", level " + std::to_string(level);
      const SimdLevel simd = SimdLevel(level);
      const Matrix& matrix = matrices[(type + level) % 3];
      check_trainer(sample,
                    *make_kernel_trainer(matrix, kernel, cache_sizes[(type + 2 * level) % 3], simd),
                    gram, name);
      check_scoring(sample, matrix, kernel, gram, simd, name);
      if (kernel.type == KernelType::linear || kernel.type == KernelType::rbf) {
        check_neighbours(sample, matrix, kernel, gram, simd, name);
      }
      if (kernel.type != KernelType::linear) continue;
      const Matrix stored{sample.rows, sample.rows, gram.size(), gram.data()};
      check_trainer(sample, *make_kernel_trainer(stored, {KernelType::precomputed}, 0, simd), gram,
                    name + ", precomputed");
      for (Method method : {Method::automatic, Method::coordinate_descent, Method::newton}) {
        check_trainer(sample, *make_linear_trainer(matrix, method, simd), gram, name + ", linear");
      }
    }
  }
}

// With no row held out, the first solve caches only some of its rows, and the second the rest.
void test_a_partly_filled_cache() {
  Sample sample(900, 70, 1);
  for (std::size_t row = 0; row < sample.rows; ++row) {
    sample.negative[row] = 1 - sample.positive[row];
  }
  const Kernel kernel{KernelType::rbf, 0.5};
  const std::vector<double> gram = sample.gram(kernel);
  const auto trainer = make_kernel_trainer(sample.as_dense(), kernel, 1 << 26, best_simd_level());
  for (const std::string which : {"first", "second"}) {
    const Solution solution = trainer->solve(sample.bounds(), {}, settings_with(1e-3, 3));
    expect(sample.is_optimal(solution, gram, 1e-3), "no row held out, " + which + " solve");
  }
}

// Each sample is solved from the starts of three folds, in each precision that it allows.
void test_rough_starts(const Sample& sample) {
  std::vector<Sample> folds(3, sample);
  std::vector<Bounds> problems;
  for (std::size_t k = 0; k < folds.size(); ++k) {
    for (std::size_t row = k; row < sample.rows; row += folds.size()) {
      folds[k].positive[row] = folds[k].negative[row] = 0;
    }
    problems.push_back(folds[k].bounds());
  }
  const Kernel kernel{KernelType::rbf, 0.5};
  const std::vector<double> gram = sample.gram(kernel);
  for (int level = 0; level <= int(best_simd_level()); ++level) {
    const auto trainer = make_kernel_trainer(sample.as_sparse(), kernel, 1 << 22, SimdLevel(level));
    for (double tolerance : {1e-3, 1e-4, 1e-6}) {
      const std::string name = std::to_string(sample.columns) + " columns, level " +
                               std::to_string(level) + ", tolerance " + std::to_string(tolerance);
      const Settings settings = settings_with(tolerance, 3);
      const std::vector<Solution> starts = trainer->find_starts(problems, settings);
      const std::vector<Solution> alone =
          trainer->find_starts(problems, settings_with(tolerance, 1));
      expect(starts.size() == folds.size(), name + ", a start for each fold");
      for (std::size_t k = 0; k < starts.size(); ++k) {
        expect(starts[k].margins == alone[k].margins, name + ", threads change no bit of a start");
        const Solution solution = trainer->solve(problems[k], {&starts[k]}, settings);
        expect(folds[k].is_optimal(solution, gram, tolerance), name + ", from a rough start");
      }
    }
  }
}

void test_linear_solves_at_once() {
  const Sample sample(600, 150, 0.1);
  const auto trainer =
      make_linear_trainer(sample.as_sparse(), Method::automatic, best_simd_level());
  const auto solve = [&] {
    return trainer->solve(sample.bounds(), {}, settings_with(1e-3, 2)).coef;
  };
  std::vector<double> other;
  std::thread thread([&] { other = solve(); });
  const std::vector<double> own = solve();
  thread.join();
  expect(own == other, "two linear solves at once agree");
}

void test_newton_shares_many_rows_among_threads() {
  const Sample sample(20'000, 8, 1);
  const auto trainer = make_linear_trainer(sample.as_sparse(), Method::newton, SimdLevel::portable);
  const Solution alone = trainer->solve(sample.bounds(), {}, settings_with(1e-3, 1));
  const Solution shared = trainer->solve(sample.bounds(), {}, settings_with(1e-3, 3));
  expect(alone.violation <= 1e-3 && shared.coef == alone.coef, "threads change no bit");
}

void test_a_stopped_trainer_can_be_used_again() {
  const Sample sample(5000, 60, 1);
  const auto make = [&] {
    return make_kernel_trainer(sample.as_dense(), {KernelType::rbf, 1}, 1 << 28,
                               SimdLevel::portable);
  };
  const auto trainer = make();
  Settings settings = settings_with(1e-3, 3);
  const Solution expected = make()->solve(sample.bounds(), {}, settings);
  settings.stop.requested = [](void*) { return true; };
  expect(throws<Interrupted>([&] { trainer->solve(sample.bounds(), {}, settings); }), "stops");
  const std::vector<Bounds> problems(3, sample.bounds());
  expect(throws<Interrupted>([&] { trainer->find_starts(problems, settings); }), "starts stop");
  settings.stop = {};
  const Solution again = trainer->solve(sample.bounds(), {}, settings);
  expect(std::abs(again.margins[0] - expected.margins[0]) < 5e-3, "solves after a stop");
}

void test_bad_arguments() {
  const std::function<void(Sample&)> faults[] = {[](Sample& s) { s.indices[1] = s.indices[0]; },
                                                 [](Sample& s) { s.indices[0] = -1; },
                                                 [](Sample& s) { s.indices.back() = 99; },
                                                 [](Sample& s) { s.starts[1] = 9999; },
                                                 [](Sample& s) { s.starts[2] = -4; },
                                                 [](Sample& s) { s.positive[0] = -1; },
                                                 [](Sample& s) { s.negative[0] = NAN; },
                                                 [](Sample& s) { s.positive.assign(s.rows, 0); }};
  for (const auto& damage : faults) {
    Sample sample(9, 4, 1);
    damage(sample);
    const Matrix matrix = sample.as_sparse();
    expect(
        throws<std::invalid_argument>([&] {
          make_kernel_trainer(matrix, {}, 0, SimdLevel::portable)->solve(sample.bounds(), {}, {});
        }),
        "the kernel trainer refuses a fault");
    expect(throws<std::invalid_argument>([&] {
             make_linear_trainer(matrix, Method::automatic, SimdLevel::portable)
                 ->solve(sample.bounds(), {}, {});
           }),
           "the linear trainer refuses a fault");
  }
}

}  // namespace

int main() {
  for (const Sample& sample :
       {Sample(2, 1, 1), Sample(65, 7, 1), Sample(1100, 5, 1), Sample(700, 70, 1),
        Sample(700, 200, 0.03), Sample(120, 1600, 0.01)}) {
    test_solvers(sample);
  }
  test_a_partly_filled_cache();
  for (const Sample& sample : {Sample(1100, 2, 1), Sample(1203, 71, 1), Sample(1050, 200, 0.03)}) {
    test_rough_starts(sample);
  }
  test_linear_solves_at_once();
  test_newton_shares_many_rows_among_threads();
  test_a_stopped_trainer_can_be_used_again();
  test_bad_arguments();
  std::printf("%d passed, %d failed\n", passed, failed);
  return failed != 0;
}
