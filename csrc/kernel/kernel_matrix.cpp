#include "kernel/kernel_matrix.hpp"

#include <stdexcept>

#include "kernel/row_cache.hpp"

namespace pu_svm {
namespace {

// With few features, computing a value again is as quick as reading it from memory. A value is
// cached only if it costs this many multiply-adds for each byte of a vector.
constexpr double least_cost_to_cache = 1.4;

// Whole rows of the kernel matrix that are in memory.
template <class Real>
struct StoredRows {
  std::vector<const Real*> values;
  std::vector<double> coef;

  // out[r][c] = values[r][columns[c]]
  void gather(const Indices& columns, Real* const* out, ThreadPool& pool) const {
    const std::size_t step = items_per_task(4 * double(columns.size()));
    pool.run_ranges(values.size(), step, [&](std::size_t begin, std::size_t end) {
      for (std::size_t r = begin; r < end; ++r) {
        for (std::size_t c = 0; c < columns.size(); ++c) out[r][c] = values[r][columns[c]];
      }
    });
  }

  void add_to(const Indices& columns, std::size_t row_length, const KernelRoutines<Real>& loops,
              double* sum, ThreadPool& pool) const {
    if (values.empty()) return;
    if (columns.size() == row_length) {
      return add_rows(loops, values.data(), coef.data(), values.size(), row_length, sum, pool);
    }
    // Unless the columns are few, they touch every cache line: stream whole rows, and pick after.
    if (columns.size() * 16 >= row_length) {
      std::vector<double> whole(row_length);
      add_rows(loops, values.data(), coef.data(), values.size(), row_length, whole.data(), pool);
      for (std::size_t c = 0; c < columns.size(); ++c) sum[c] += whole[columns[c]];
      return;
    }
    const std::size_t step = round_up(items_per_task(8 * double(values.size())), 64);
    pool.run_ranges(columns.size(), step, [&](std::size_t begin, std::size_t end) {
      for (std::size_t r = 0; r < values.size(); ++r) {
        for (std::size_t c = begin; c < end; ++c) sum[c] += coef[r] * values[r][columns[c]];
      }
    });
  }
};

class Precomputed final : public KernelMatrix<double> {
 public:
  Precomputed(const Matrix& matrix, const Routines& routines)
      : matrix_(matrix), loops_(routines.full) {
    if (matrix.sparse() || matrix.single_precision || matrix.rows != matrix.columns) {
      throw std::invalid_argument("A precomputed kernel must be a square, dense matrix of doubles");
    }
  }

  void submatrix(const Indices& rows, double* const* out, ThreadPool& pool) override {
    stored(rows, {}).gather(rows, out, pool);
    // SMO can cycle unless the matrix is symmetric, which a user's need not be to the last bit.
    for (std::size_t r = 0; r < rows.size(); ++r) {
      for (std::size_t c = 0; c < r; ++c) out[r][c] = out[c][r] = (out[r][c] + out[c][r]) / 2;
    }
  }

  void add_product(const Combination& terms, ColumnSet<double>& columns, double* sum,
                   ThreadPool& pool) override {
    stored(terms.rows, terms.coef).add_to(columns.rows, matrix_.rows, loops_, sum, pool);
  }

 private:
  StoredRows<double> stored(const Indices& rows, const std::vector<double>& coef) const {
    StoredRows<double> found{{}, coef};
    const double* values = static_cast<const double*>(matrix_.values);
    for (Index row : rows) found.values.push_back(values + matrix_.start(row));
    return found;
  }

  const Matrix& matrix_;
  const KernelRoutines<double>& loops_;
};

template <class Real>
class Computed final : public KernelMatrix<Real> {
 public:
  Computed(const Layout& layout, const Matrix& matrix, std::size_t cache_bytes,
           const Routines& routines, ThreadPool& pool)
      : evaluator_(layout, matrix, routines, pool),
        loops_(routines.of<Real>()),
        everything_{first_indices(matrix.rows), {}},
        reuse_expected_(matrix.rows),
        cache_(matrix.rows, round_up(matrix.rows, column_padding),
               layout.cost() >= least_cost_to_cache * double(routines.vector_bytes) ? cache_bytes
                                                                                    : 0) {}

  void submatrix(const Indices& rows, Real* const* out, ThreadPool& pool) override {
    StoredRows<Real> hits;
    Indices misses;
    std::vector<Real*> hit_out, miss_out;
    for (std::size_t r = 0; r < rows.size(); ++r) {
      const Real* values = cache_.find(rows[r]);
      (values ? hit_out : miss_out).push_back(out[r]);
      values ? hits.values.push_back(values) : misses.push_back(rows[r]);
    }
    hits.gather(rows, hit_out.data(), pool);
    if (misses.empty()) return;
    evaluator_.pack(rows, working_set_, pool);
    evaluator_.fill(misses.data(), misses.size(), working_set_, miss_out.data(), pool);
  }

  void add_product(const Combination& terms, ColumnSet<Real>& columns, double* sum,
                   ThreadPool& pool) override {
    StoredRows<Real> hits;
    Combination to_cache, to_discard;
    const bool caching = worth_caching(terms.rows.size(), columns.rows.size());
    for (std::size_t r = 0; r < terms.rows.size(); ++r) {
      if (const Real* values = cache_.find(terms.rows[r])) {
        hits.values.push_back(values);
        hits.coef.push_back(terms.coef[r]);
      } else {
        const bool keep = caching && reuse_expected_[terms.rows[r]];
        (keep ? to_cache : to_discard).add(terms.rows[r], terms.coef[r]);
      }
    }
    hits.add_to(columns.rows, size(), loops_, sum, pool);
    if (!to_cache.rows.empty()) add_through_cache(to_cache, columns.rows, sum, pool);
    if (!to_discard.rows.empty())
      evaluator_.accumulate(to_discard, packed(columns, pool), sum, pool);
  }

  void expect_reuse(Index row) override { reuse_expected_[row] = true; }

  const Evaluator<Real>* evaluator() const override { return &evaluator_; }

 private:
  std::size_t size() const { return everything_.rows.size(); }

  // The cache holds whole rows, so that every fold can use them. When few columns are wanted, or
  // a row would soon be pushed out again, computing just those columns is the better buy.
  bool worth_caching(std::size_t rows, std::size_t columns) const {
    if (rows <= cache_.free_slots()) return columns * 8 >= size();
    return cache_.capacity() >= 256 && columns * 4 >= size() * 3;
  }

  const ColumnFeatures<Real>& packed(ColumnSet<Real>& wanted, ThreadPool& pool) {
    ColumnSet<Real>& columns = wanted.rows.size() == size() ? everything_ : wanted;
    if (columns.features.blocks == 0) {
      ColumnFeatures<Real> features;  // so that an interrupt leaves nothing half packed
      evaluator_.pack(columns.rows, features, pool);
      columns.features = std::move(features);
    }
    return columns.features;
  }

  void add_through_cache(const Combination& terms, const Indices& columns, double* sum,
                         ThreadPool& pool) try {
    const ColumnFeatures<Real>& features = packed(everything_, pool);
    const std::size_t batch = std::min<std::size_t>(cache_.capacity(), 192);
    for (std::size_t first = 0; first < terms.rows.size(); first += batch) {
      StoredRows<Real> fresh;
      std::vector<Real*> out;
      for (std::size_t r = first; r < std::min(first + batch, terms.rows.size()); ++r) {
        out.push_back(cache_.admit(terms.rows[r]));
        fresh.values.push_back(out.back());
        fresh.coef.push_back(terms.coef[r]);
      }
      evaluator_.fill(terms.rows.data() + first, out.size(), features, out.data(), pool);
      fresh.add_to(columns, size(), loops_, sum, pool);
    }
  } catch (...) {
    cache_.clear();
    throw;
  }

  Evaluator<Real> evaluator_;
  const KernelRoutines<Real>& loops_;
  ColumnSet<Real> everything_;
  ColumnFeatures<Real> working_set_;
  std::vector<bool> reuse_expected_;
  RowCache<Real> cache_;
};

}  // namespace

template <class Real>
std::unique_ptr<KernelMatrix<Real>> computed_kernel(const Layout& layout, const Matrix& matrix,
                                                    std::size_t cache_bytes,
                                                    const Routines& routines, ThreadPool& pool) {
  return std::make_unique<Computed<Real>>(layout, matrix, cache_bytes, routines, pool);
}

template std::unique_ptr<KernelMatrix<float>> computed_kernel(const Layout&, const Matrix&,
                                                              std::size_t, const Routines&,
                                                              ThreadPool&);
template std::unique_ptr<KernelMatrix<double>> computed_kernel(const Layout&, const Matrix&,
                                                               std::size_t, const Routines&,
                                                               ThreadPool&);

std::unique_ptr<KernelMatrix<double>> precomputed_kernel(const Matrix& matrix,
                                                         const Routines& routines) {
  return std::make_unique<Precomputed>(matrix, routines);
}

}  // namespace pu_svm
