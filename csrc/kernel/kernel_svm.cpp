// Training and scoring with a kernel: in float where that is exact enough, or else in double.
#include <cmath>
#include <optional>
#include <stdexcept>

#include "base/dual.hpp"
#include "kernel/smo.hpp"
#include "pu_svm.hpp"

namespace pu_svm {
namespace {

// Below this many rows, float would save nothing that matters.
constexpr std::size_t min_rows_for_float = 256;

template <class Magnitude>
bool float_will_do(const Layout& layout, std::size_t rows, Magnitude&& magnitude,
                   double tolerance) {
  double largest = 0, squares = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    largest = std::max(largest, magnitude(row));
    squares += magnitude(row) * magnitude(row);
  }
  return rows >= min_rows_for_float && tolerance >= 1e-5 && largest > 1e-12 &&
         layout.float_error(largest, std::sqrt(squares)) <= tolerance;
}

class KernelTrainer final : public Trainer {
 public:
  KernelTrainer(const Matrix& matrix, const Kernel& kernel, std::size_t cache_bytes,
                SimdLevel level)
      : matrix_(matrix),
        kernel_(kernel),
        cache_bytes_(cache_bytes),
        routines_(routines_for(level)) {
    validate(matrix_);
    if (kernel.type == KernelType::precomputed) full_ = precomputed_kernel(matrix_, routines_);
  }

  Solution solve(const Bounds& bounds, const WarmStart& start, const Settings& settings) override {
    validate(matrix_.rows, bounds, start, settings);
    ThreadPool pool(settings.threads, settings.stop);
    if (!full_ && !layout_) layout_.emplace(matrix_, kernel_, pool);
    const auto bound = [&](std::size_t row) {
      return std::max(bounds.positive[row], bounds.negative[row]);
    };
    // Once in double, stay there: going back and forth would refill the cache each time.
    if (!full_ && float_will_do(*layout_, bounds.size, bound, settings.tolerance)) {
      if (!single_)
        single_ = computed_kernel<float>(*layout_, matrix_, cache_bytes_, routines_, pool);
      return solve_smo(*single_, bounds, start, settings, routines_, pool);
    }
    single_.reset();
    if (!full_) full_ = computed_kernel<double>(*layout_, matrix_, cache_bytes_, routines_, pool);
    return solve_smo(*full_, bounds, start, settings, routines_, pool);
  }

 private:
  Matrix matrix_;
  Kernel kernel_;
  std::size_t cache_bytes_;
  const Routines& routines_;
  std::optional<Layout> layout_;
  std::unique_ptr<KernelMatrix<float>> single_;
  std::unique_ptr<KernelMatrix<double>> full_;
};

template <class Real>
void score(const Layout& layout, const Matrix& support, const Combination& terms,
           const Matrix& rows, const Routines& routines, ThreadPool& pool, double* out) {
  Evaluator<Real> evaluator(layout, support, routines, pool);
  RowFeatures<Real> chunk;
  ColumnFeatures<Real> columns;
  const std::size_t step = std::clamp<std::size_t>((1 << 21) / (layout.tiled + 1), 256, 4096);
  for (std::size_t begin = 0; begin < rows.rows; begin += step) {
    const std::size_t count = std::min(step, rows.rows - begin);
    chunk.assign(layout, rows, begin, begin + count, pool);
    columns.assign(layout, chunk, first_indices(count), routines.of<Real>().block_width, pool);
    std::vector<double> sum(columns.offsets.size());
    evaluator.accumulate(terms, columns, sum.data(), pool);
    std::copy_n(sum.begin(), count, out + begin);
  }
}

}  // namespace

std::unique_ptr<Trainer> make_kernel_trainer(const Matrix& matrix, const Kernel& kernel,
                                             std::size_t cache_bytes, SimdLevel level) {
  return std::make_unique<KernelTrainer>(matrix, kernel, cache_bytes, level);
}

void kernel_product(const Matrix& support, const double* coef, const Kernel& kernel,
                    const Matrix& rows, SimdLevel level, const Settings& settings, double* out) {
  validate(support);
  validate(rows);
  if (support.columns != rows.columns || kernel.type == KernelType::precomputed) {
    throw std::invalid_argument("The rows must have the same features as the support vectors");
  }
  const Routines& routines = routines_for(level);
  ThreadPool pool(settings.threads, settings.stop);
  const Layout layout(support, kernel, pool);
  Combination terms;
  for (std::size_t row = 0; row < support.rows; ++row) terms.add(Index(row), coef[row]);
  const auto magnitude = [&](std::size_t row) { return std::abs(coef[row]); };
  // Only RBF's values and errors stay bounded for rows far outside the training range.
  if (kernel.type == KernelType::rbf &&
      float_will_do(layout, support.rows, magnitude, settings.tolerance / 10)) {
    score<float>(layout, support, terms, rows, routines, pool, out);
  } else {
    score<double>(layout, support, terms, rows, routines, pool, out);
  }
}

}  // namespace pu_svm
