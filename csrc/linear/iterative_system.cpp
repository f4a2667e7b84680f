#include <algorithm>
#include <limits>

#include "linear/newton_system.hpp"

namespace pu_svm {
namespace {

// A rough step will do, since the line search and the next step correct it.
constexpr double reduction = 1e-3;  // of the squared residual
constexpr int max_iterations = 1000;

// A part's rows must cost much more than clearing and adding its own vector of features.
constexpr double cycles_per_feature = 20;
constexpr std::size_t max_parts = 64;

// Eliminating the bias leaves  I + stiffness * (the weighted scatter of the rows about their mean).
class IterativeSystem final : public NewtonSystem {
 public:
  explicit IterativeSystem(const Design& design) : design_(design), size_(design.matrix.columns) {}

  void solve(const std::vector<double>& weights, double stiffness, std::vector<double>& residual,
             ThreadPool& pool) override {
    describe_rows(weights, stiffness, pool);
    const double bias_residual = residual.back();
    residual.pop_back();
    for (std::size_t k = 0; k < size_; ++k) residual[k] -= mean_[k] * bias_residual;
    residual = conjugate_gradients(std::move(residual), pool);
    residual.push_back(bias_residual / total_ - design_.dot(mean_, residual));
  }

 private:
  void describe_rows(const std::vector<double>& weights, double stiffness, ThreadPool& pool) {
    rows_.clear();
    weights_.clear();
    total_ = 0;
    mean_.assign(size_, 0);
    std::vector<double> scatter(size_);
    for (std::size_t row = 0; row < weights.size(); ++row) {
      if (row % 1024 == 0) pool.poll();
      if (weights[row] == 0) continue;
      const double weight = stiffness * weights[row];
      rows_.push_back(Index(row));
      weights_.push_back(weight);
      total_ += weight;
      design_.matrix.for_each(row, [&](std::size_t k, double value) {
        mean_[k] += weight * value;
        scatter[k] += weight * value * value;
      });
    }
    for (std::size_t k = 0; k < size_; ++k) {
      mean_[k] /= total_;
      scatter[k] = std::max(0.0, scatter[k] - total_ * mean_[k] * mean_[k]);
    }
    // With fewer rows than features, most eigenvalues are exactly 1, and Jacobi's scaling would
    // spread them out. So only the features that outweigh a typical row are scaled down.
    const double floor = 1 + (rows_.size() < 2 * size_ ? typical_row(scatter) : 0);
    for (double& value : scatter) value = 1 / (floor + value);
    preconditioner_ = std::move(scatter);
  }

  // A row's mean share of the scatter, with no feature counted for more than that. Otherwise one
  // feature in a large unit would set the floor, and hide all the others from the iteration.
  double typical_row(const std::vector<double>& scatter) const {
    for (double cap = std::numeric_limits<double>::infinity();;) {
      double sum = 0;
      for (double value : scatter) sum += std::min(value, cap);
      const double typical = sum / double(rows_.size());
      if (!(1 + typical < cap / 2)) return typical;
      cap = 1 + typical;
    }
  }

  void multiply(const std::vector<double>& vector, std::vector<double>& out, ThreadPool& pool) {
    const double shift = design_.dot(mean_, vector);
    // Each part has its own sum, so their number is fixed by the data and not by the threads.
    const double cycles = design_.cycles_per_row() * double(rows_.size());
    const double part_cycles = least_task_cycles + cycles_per_feature * double(size_);
    const auto parts = std::clamp<std::size_t>(std::size_t(cycles / part_cycles), 1, max_parts);
    const std::size_t step = (rows_.size() + parts - 1) / parts;
    partial_.assign(parts * size_, 0);
    pool.run_ranges(rows_.size(), step, [&](std::size_t begin, std::size_t end) {
      double* sum = partial_.data() + begin / step * size_;
      for (std::size_t k = begin; k < end; ++k) {
        if (k + 2 < end) design_.prefetch_row(rows_[k + 2]);
        design_.axpy(weights_[k] * (design_.dot(rows_[k], vector.data()) - shift), rows_[k], sum);
      }
    });
    out = vector;
    for (std::size_t part = 0; part < parts; ++part) {
      design_.routines.full.axpy(1, partial_.data() + part * size_, out.data(), size_);
    }
  }

  std::vector<double> conjugate_gradients(std::vector<double> residual, ThreadPool& pool) {
    std::vector<double> step(size_), direction(size_), scaled(size_), image(size_);
    double last = 1, goal = 0;
    for (int iteration = 0; iteration < max_iterations; ++iteration) {
      for (std::size_t k = 0; k < size_; ++k) scaled[k] = preconditioner_[k] * residual[k];
      const double size = design_.dot(scaled, residual);
      if (iteration == 0) goal = reduction * size;
      if (!(size > goal)) break;
      for (std::size_t k = 0; k < size_; ++k) direction[k] = scaled[k] + size / last * direction[k];
      last = size;
      multiply(direction, image, pool);
      const double length = size / design_.dot(direction, image);
      design_.routines.full.axpy(length, direction.data(), step.data(), size_);
      design_.routines.full.axpy(-length, image.data(), residual.data(), size_);
    }
    return step;
  }

  const Design& design_;
  const std::size_t size_;
  Indices rows_;
  std::vector<double> weights_, mean_, preconditioner_, partial_;
  double total_ = 0;
};

}  // namespace

std::unique_ptr<NewtonSystem> iterative_system(const Design& design) {
  return std::make_unique<IterativeSystem>(design);
}

}  // namespace pu_svm
