#include "kernel/low_rank.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace pu_svm {
namespace {

// Twice as many would bring a start hardly nearer to the optimum.
constexpr std::size_t most_landmarks = 192;
constexpr std::size_t candidate_count = 2 * most_landmarks;
// A row that the earlier landmarks explain to within this would add little but rounding error.
constexpr double least_residual = 1e-3;
constexpr std::size_t rows_per_task = 96;

struct Landmarks {
  Indices rows;
  std::vector<std::vector<double>> inverse;  // the rows of inverse(L), each up to its diagonal
};

// Cholesky's method, which takes the candidates in turn and passes over those that add nothing.
template <class Real>
Landmarks choose_landmarks(const Evaluator<Real>& evaluator, const KernelRoutines<double>& loops,
                           ThreadPool& pool) {
  Indices candidates(candidate_count);
  for (std::size_t k = 0; k < candidate_count; ++k) {
    candidates[k] = Index(scattered_place(k, evaluator.size()));
  }
  ColumnFeatures<Real> columns;
  evaluator.pack(candidates, columns, pool);
  const Table<Real> gram(candidate_count, columns.offsets.size());
  evaluator.fill(candidates.data(), candidate_count, columns, gram.rows(), pool);

  Landmarks landmarks;
  Indices taken;
  for (std::size_t k = 0; k < candidate_count && taken.size() < most_landmarks; ++k) {
    std::vector<double> values, next_row(taken.size() + 1);
    for (Index earlier : taken) values.push_back(gram[k][earlier]);
    double residual = 1;
    for (const std::vector<double>& row : landmarks.inverse) {
      const double feature = loops.dot(row.data(), values.data(), row.size());
      loops.axpy(-feature, row.data(), next_row.data(), row.size());
      residual -= feature * feature;
    }
    if (residual < least_residual) continue;
    next_row.back() = 1;
    const double pivot = std::sqrt(residual);
    for (double& value : next_row) value /= pivot;
    taken.push_back(Index(k));
    landmarks.rows.push_back(candidates[k]);
    landmarks.inverse.push_back(std::move(next_row));
  }
  return landmarks;
}

// Multiplies rows of kernel values by inverse(L), as the tile loop's plain dot products.
template <class Real>
class Whitening {
 public:
  Whitening(const Landmarks& landmarks, std::size_t rank, const KernelRoutines<Real>& loops)
      : rank_(rank), loops_(loops), columns_(rank * rank), zeros_(std::max(rank, rows_per_task)) {
    const std::size_t width = loops.block_width;
    for (std::size_t j = 0; j < landmarks.inverse.size(); ++j) {
      for (std::size_t k = 0; k <= j; ++k) {
        columns_[(j / width * rank + k) * width + j % width] = Real(landmarks.inverse[j][k]);
      }
    }
  }

  // `values` is [row][rank].
  void apply(const Real* values, std::size_t count, Real* const* out) const {
    const Indices rows = first_indices(count);
    TileJob<Real> job{};
    job.transform = Transform::identity;
    job.features = rank_;
    job.row_values = values;
    job.rows = rows.data();
    job.row_count = count;
    job.column_values = columns_.data();
    job.row_offsets = job.column_offsets = zeros_.data();
    job.end_block = rank_ / loops_.block_width;
    loops_.fill(job, out, false);
  }

 private:
  std::size_t rank_;
  const KernelRoutines<Real>& loops_;
  std::vector<Real> columns_, zeros_;
};

template <class Real>
std::int16_t to_stored(Real feature) {
  constexpr Real one = LowRankKernel::one;
  return std::int16_t(std::min(std::max(feature * one, -one), one));
}

}  // namespace

template <class Real>
LowRankKernel approximate(const Evaluator<Real>& evaluator, const Routines& routines,
                          ThreadPool& pool) {
  const Landmarks landmarks = choose_landmarks(evaluator, routines.full, pool);
  const std::size_t size = evaluator.size(), rank = round_up(landmarks.rows.size(), column_padding);
  const Whitening<Real> whitening(landmarks, rank, evaluator.loops());
  ColumnFeatures<Real> columns;
  evaluator.pack(landmarks.rows, columns, pool);

  LowRankKernel kernel{rank, Buffer<std::int16_t>(size * rank)};
  const Indices rows = first_indices(size);
  pool.run_ranges(size, rows_per_task, [&](std::size_t begin, std::size_t end) {
    const std::size_t count = end - begin;
    std::vector<Real> values(count * rank);
    std::vector<Real*> value_rows;
    for (std::size_t r = 0; r < count; ++r) value_rows.push_back(&values[r * rank]);
    ThreadPool this_thread(1, {});
    evaluator.fill(&rows[begin], count, columns, value_rows.data(), this_thread);
    const Table<Real> features(count, rank);
    whitening.apply(values.data(), count, features.rows());
    for (std::size_t r = 0; r < count; ++r) {
      std::transform(features[r], features[r] + rank, kernel.row(begin + r), to_stored<Real>);
    }
  });
  return kernel;
}

template LowRankKernel approximate(const Evaluator<float>&, const Routines&, ThreadPool&);
template LowRankKernel approximate(const Evaluator<double>&, const Routines&, ThreadPool&);

}  // namespace pu_svm
