#pragma once

#include "kernel/features.hpp"

namespace pu_svm {

// Arrays over columns are padded to a multiple of this, which every block width divides.
constexpr std::size_t column_padding = 64;

// A sparse vector over a matrix's rows.
struct Combination {
  Indices rows;
  std::vector<double> coef;

  void add(Index row, double value) {
    if (value == 0) return;
    rows.push_back(row);
    coef.push_back(value);
  }
};

// Computes the kernel between a matrix's rows and any columns of the same layout.
// Arrays over columns are padded to a whole number of blocks.
template <class Real>
class Evaluator {
 public:
  Evaluator(const Layout&, const Matrix&, const Routines&, ThreadPool&);

  std::size_t size() const { return rows_.offsets.size(); }
  const KernelRoutines<Real>& loops() const { return loops_; }

  void pack(const Indices& rows, ColumnFeatures<Real>& columns, ThreadPool& pool) const {
    columns.assign(layout_, rows_, rows, loops_.block_width, pool);
  }

  // out[r][column] = K(rows[r], column)
  void fill(const Index* rows, std::size_t count, const ColumnFeatures<Real>&, Real* const* out,
            ThreadPool&) const;

  // sum[column] += sum over r of coef[r] K(rows[r], column)
  void accumulate(const Combination&, const ColumnFeatures<Real>&, double* sum, ThreadPool&);

 private:
  double cycles_per_value() const { return layout_.cost() * 4 / double(loops_.block_width); }
  TileJob<Real> job(const Index* rows, std::size_t count, const ColumnFeatures<Real>&,
                    std::size_t first_block, std::size_t end_block) const;
  void scatter_rare(Index row, const ColumnFeatures<Real>&, Real* out) const;

  const Layout layout_;
  const KernelRoutines<Real>& loops_;
  RowFeatures<Real> rows_;
  Table<Real> scratch_;
};

// sum[k] += sum over r of coef[r] rows[r][k], for k below `size`.
template <class Real>
void add_rows(const KernelRoutines<Real>& loops, const Real* const* rows, const double* coef,
              std::size_t count, std::size_t size, double* sum, ThreadPool& pool) {
  const std::size_t step = round_up(items_per_task(0.25 * double(count)), 1024);
  pool.run_ranges(size, step, [&](std::size_t begin, std::size_t end) {
    loops.add_rows(rows, coef, count, begin, end, sum);
  });
}

}  // namespace pu_svm
