#include <cmath>

#include "base/buffer.hpp"
#include "linear/newton_system.hpp"

namespace pu_svm {
namespace {

// Both matrices keep their upper triangle. The loops start a row at the vector boundary left of
// the diagonal; what they leave there is never used.
class DirectSystem final : public NewtonSystem {
 public:
  explicit DirectSystem(const Design& design)
      : design_(design),
        loops_(design.routines.full),
        size_(design.matrix.columns + 1),
        width_(round_up(size_, 8)),
        stride_(width_ | 8),
        gram_(size_ * stride_),
        factor_(size_ * stride_),
        batch_(batch_rows * stride_),
        included_(design.matrix.rows) {
    std::fill_n(gram_.data(), size_ * stride_, 0.0);
  }

  void solve(const std::vector<double>& weights, double stiffness, std::vector<double>& residual,
             ThreadPool& pool) override {
    update_gram(weights, pool);
    factorise(stiffness, pool);
    double* x = residual.data();
    for (std::size_t j = 0; j < size_; ++j) {
      x[j] /= factor(j)[j];
      loops_.axpy(-x[j], factor(j) + j + 1, x + j + 1, size_ - j - 1);
    }
    for (std::size_t j = size_; j-- > 0;) {
      x[j] = (x[j] - loops_.dot(factor(j) + j + 1, x + j + 1, size_ - j - 1)) / factor(j)[j];
    }
  }

 private:
  static constexpr std::size_t batch_rows = 32;
  double* gram(std::size_t row) const { return gram_.data() + row * stride_; }
  double* factor(std::size_t row) const { return factor_.data() + row * stride_; }

  // Few rows enter or leave between steps, so the sum of z z' is updated by those alone.
  void update_gram(const std::vector<double>& weights, ThreadPool& pool) {
    std::size_t changed = 0, present = 0;
    for (std::size_t row = 0; row < weights.size(); ++row) {
      changed += weights[row] != included_[row];
      present += weights[row] != 0;
    }
    // Taking rows out leaves their rounding behind: start afresh before that can matter.
    updates_ += changed;
    if (changed > present || updates_ > 4 * present) {
      std::fill_n(gram_.data(), size_ * stride_, 0.0);
      std::fill(included_.begin(), included_.end(), 0.0);
      updates_ = 0;
    }
    for (std::size_t row = 0, count = 0; row < weights.size(); ++row) {
      if (weights[row] == included_[row]) continue;
      if (++count % batch_rows == 0) pool.poll();
      add_row(row, weights[row] - included_[row], pool);
      included_[row] = weights[row];
    }
    add_batch(pool);
  }

  void add_row(std::size_t row, double weight, ThreadPool& pool) {
    const Matrix& matrix = design_.matrix;
    const std::size_t count = matrix.length(row), last = size_ - 1;
    if (matrix.sparse() && count * 3 < size_) {
      const Index* column = matrix.indices + matrix.start(row);
      matrix.with_values(row, [&](const auto* value) {
        for (std::size_t k = 0; k < count; ++k) {
          double* sum = gram(column[k]);
          const double scaled = weight * value[k];
          for (std::size_t l = k; l < count; ++l) sum[column[l]] += scaled * value[l];
          sum[last] += scaled;
        }
      });
      gram(last)[last] += weight;
      return;
    }
    double* z = batch_.data() + batch_weights_.size() * stride_;
    std::fill_n(z, width_, 0.0);
    matrix.for_each(row, [&](std::size_t column, double value) { z[column] = value; });
    z[last] = 1;
    batch_weights_.push_back(weight);
    if (batch_weights_.size() == batch_rows) add_batch(pool);
  }

  void add_batch(ThreadPool& pool) {
    const std::size_t count = batch_weights_.size();
    if (count == 0) return;
    const double* rows[batch_rows];
    for (std::size_t r = 0; r < count; ++r) rows[r] = batch_.data() + r * stride_;
    const std::size_t step = items_per_task(double(count * size_) / 8);
    pool.run_ranges(size_, step, [&](std::size_t begin, std::size_t end) {
      double coef[batch_rows];
      for (std::size_t j = begin; j < end; ++j) {
        for (std::size_t r = 0; r < count; ++r) coef[r] = batch_weights_[r] * rows[r][j];
        loops_.add_rows(rows, coef, count, j / 8 * 8, width_, gram(j));
      }
    });
    batch_weights_.clear();
  }

  // U' U = J + stiffness * gram, a row of U at a time.
  void factorise(double stiffness, ThreadPool& pool) {
    std::vector<const double*> above(size_);
    std::vector<double> coef(size_);
    for (std::size_t j = 0; j < size_; ++j) {
      if (j % 64 == 0) pool.poll();
      double* row = factor(j);
      const std::size_t first = j / 8 * 8;
      for (std::size_t k = first; k < width_; ++k) row[k] = stiffness * gram(j)[k];
      const double ridge = j + 1 < size_ ? 1 : 0;
      row[j] += ridge;
      // No pivot is truly below this; rounding can push one there when features are collinear.
      const double least_pivot = std::max(ridge, 1e-13 * std::abs(row[j]));
      std::size_t count = 0;
      for (std::size_t k = 0; k < j; ++k) {
        above[count] = factor(k);
        coef[count] = -factor(k)[j];
        count += coef[count] != 0;
      }
      loops_.add_rows(above.data(), coef.data(), count, first, width_, row);
      row[j] = std::max(row[j], least_pivot);
      const double scale = 1 / std::sqrt(row[j]);
      std::fill(row + first, row + j, 0.0);
      for (std::size_t k = j; k < width_; ++k) row[k] *= scale;
    }
  }

  const Design& design_;
  const KernelRoutines<double>& loops_;
  const std::size_t size_, width_, stride_;
  Buffer<double> gram_, factor_, batch_;
  std::vector<double> included_, batch_weights_;
  std::size_t updates_ = 0;
};

}  // namespace

std::unique_ptr<NewtonSystem> direct_system(const Design& design) {
  return std::make_unique<DirectSystem>(design);
}

}  // namespace pu_svm
