// The kernel matrix of the training rows, as SMO uses it.
#pragma once

#include <memory>

#include "kernel/evaluator.hpp"

namespace pu_svm {

template <class Real>
struct ColumnSet {
  Indices rows;                   // in increasing order
  ColumnFeatures<Real> features;  // packed on first use
};

template <class Real>
class KernelMatrix {
 public:
  virtual ~KernelMatrix() = default;

  // out[r][c] = K(rows[r], rows[c]), where rows are in increasing order
  virtual void submatrix(const Indices& rows, Real* const* out, ThreadPool&) = 0;

  // sum[c] += sum over r of coef[r] K(rows[r], columns.rows[c])
  virtual void add_product(const Combination&, ColumnSet<Real>& columns, double* sum,
                           ThreadPool&) = 0;

  // Says that the row is likely to be a term of several products. Only such rows are cached: in
  // a lone solve most rows move once, straight to a bound, and storing them would only cost time.
  virtual void expect_reuse(Index) {}

  // What computes the values, or null if they were given.
  virtual const Evaluator<Real>* evaluator() const { return nullptr; }
};

template <class Real>
std::unique_ptr<KernelMatrix<Real>> computed_kernel(const Layout&, const Matrix&,
                                                    std::size_t cache_bytes, const Routines&,
                                                    ThreadPool&);

// It borrows the matrix.
std::unique_ptr<KernelMatrix<double>> precomputed_kernel(const Matrix&, const Routines&);

}  // namespace pu_svm
