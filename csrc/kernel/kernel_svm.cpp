// Training and scoring with a kernel, in the coarsest precision that is exact enough.
#include <cmath>
#include <optional>
#include <stdexcept>

#include "base/dual.hpp"
#include "kernel/precision.hpp"
#include "kernel/rough_start.hpp"
#include "kernel/smo.hpp"
#include "kernel/symmetric_product.hpp"
#include "pu_svm.hpp"

namespace pu_svm {
namespace {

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
    prepare_for({bounds}, settings.tolerance, pool);
    Solution solution = single_ ? solve_on(*single_, bounds, start, settings, pool)
                                : solve_on(*full_, bounds, start, settings, pool);
    solution.precision = precision_;
    return solution;
  }

  std::vector<Solution> find_starts(const std::vector<Bounds>& problems,
                                    const Settings& settings) override {
    for (const Bounds& bounds : problems) validate(matrix_.rows, bounds, {}, settings);
    if (kernel_.type != KernelType::rbf || !rough_starts_pay(problems, settings)) return {};
    ThreadPool pool(settings.threads, settings.stop);
    prepare_for(problems, settings.tolerance, pool);
    std::vector<Solution> starts =
        single_ ? rough_starts(*single_->evaluator(), problems, routines_, pool)
                : rough_starts(*full_->evaluator(), problems, routines_, pool);
    for (Solution& start : starts) start.precision = precision_;
    return starts;
  }

 private:
  template <class Real>
  Solution solve_on(KernelMatrix<Real>& kernel, const Bounds& bounds, WarmStart start,
                    const Settings& settings, ThreadPool& pool) const {
    // Coarser margins would keep their error to the end, so they are computed again.
    std::vector<Solution> refined;
    if (start.solution && start.solution->precision < precision_ && kernel.evaluator()) {
      refined.emplace_back().coef = start.solution->coef;
      symmetric_product(*kernel.evaluator(), refined, pool);
      start.solution = &refined.front();
    }
    return solve_smo(kernel, bounds, start, settings, routines_, pool);
  }

  // The precision only rises: going back and forth would refill the cache each time.
  void prepare_for(const std::vector<Bounds>& problems, double tolerance, ThreadPool& pool) {
    if (full_) return;
    if (!layout_) layout_.emplace(matrix_, kernel_, pool);
    Precision needed = single_ ? precision_ : Precision::integer;
    for (const Bounds& bounds : problems) {
      needed = std::max(needed, precision_for(*layout_, bounds, tolerance, routines_));
    }
    if (single_ && needed == precision_) return;
    single_.reset();
    precision_ = needed;
    if (needed == Precision::full) {
      full_ = computed_kernel<double>(*layout_, matrix_, cache_bytes_, routines_, pool);
    } else {
      const Layout layout = needed == Precision::integer ? layout_->in_integers() : *layout_;
      single_ = computed_kernel<float>(layout, matrix_, cache_bytes_, routines_, pool);
    }
  }

  Matrix matrix_;
  Kernel kernel_;
  std::size_t cache_bytes_;
  const Routines& routines_;
  std::optional<Layout> layout_;
  Precision precision_ = Precision::full;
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
  Magnitudes magnitudes;
  for (std::size_t row = 0; row < support.rows; ++row) {
    terms.add(Index(row), coef[row]);
    magnitudes.include(std::abs(coef[row]));
  }
  // Only RBF's values and errors stay bounded for rows far outside the training range.
  if (kernel.type == KernelType::rbf &&
      float_will_do(layout, magnitudes, settings.tolerance / 10)) {
    score<float>(layout, support, terms, rows, routines, pool, out);
  } else {
    score<double>(layout, support, terms, rows, routines, pool, out);
  }
}

}  // namespace pu_svm
