#include "kernel/evaluator.hpp"

#include <algorithm>

namespace pu_svm {

template <class Real>
Evaluator<Real>::Evaluator(const Layout& layout, const Matrix& matrix, const Routines& routines,
                           ThreadPool& pool)
    : layout_(layout), loops_(routines.of<Real>()) {
  rows_.assign(layout, matrix, 0, matrix.rows, pool);
}

template <class Real>
TileJob<Real> Evaluator<Real>::job(const Index* rows, std::size_t count,
                                   const ColumnFeatures<Real>& columns, std::size_t first_block,
                                   std::size_t end_block) const {
  return {layout_.transform,
          layout_.kernel.degree,
          layout_.cells(),
          Real(layout_.quantum * layout_.quantum),
          rows_.tiled.data(),
          rows_.offsets.data(),
          rows,
          count,
          columns.tiled.data(),
          columns.offsets.data(),
          first_block,
          end_block};
}

template <class Real>
void Evaluator<Real>::scatter_rare(Index row, const ColumnFeatures<Real>& columns,
                                   Real* out) const {
  std::fill_n(out, columns.offsets.size(), Real(0));
  for (auto own = rows_.rare.begin(row); own != rows_.rare.end(row); ++own) {
    const Real value = own->value;
    const auto end = columns.rare.end(own->index);
    for (auto other = columns.rare.begin(own->index); other != end; ++other) {
      out[other->index] += value * other->value;
    }
  }
}

template <class Real>
void Evaluator<Real>::fill(const Index* rows, std::size_t count,
                           const ColumnFeatures<Real>& columns, Real* const* out,
                           ThreadPool& pool) const {
  const bool has_rare = layout_.rare > 0;
  // A block of columns is read from memory once for this many rows.
  const std::size_t group = has_rare ? 12 : 48;
  const double block_cycles = double(group * loops_.block_width) * cycles_per_value();
  // A rare feature's list spans all the columns, so such a task takes whole rows.
  const std::size_t span = has_rare ? columns.blocks : items_per_task(block_cycles);
  const std::size_t groups = round_up(count, group) / group;
  pool.run(groups * (round_up(columns.blocks, span) / span), [&](std::size_t task) {
    const std::size_t first = task % groups * group, size = std::min(group, count - first);
    const std::size_t block = task / groups * span;
    if (has_rare) {
      for (std::size_t r = first; r < first + size; ++r) scatter_rare(rows[r], columns, out[r]);
    }
    loops_.fill(job(rows + first, size, columns, block, std::min(block + span, columns.blocks)),
                out + first, has_rare);
  });
}

template <class Real>
void Evaluator<Real>::accumulate(const Combination& terms, const ColumnFeatures<Real>& columns,
                                 double* sum, ThreadPool& pool) {
  const bool has_rare = layout_.rare > 0;
  const std::size_t batch = has_rare ? 96 : 2400, size = columns.offsets.size();
  if (has_rare) scratch_.resize(batch, size);
  for (std::size_t first = 0; first < terms.rows.size(); first += batch) {
    const std::size_t count = std::min(batch, terms.rows.size() - first);
    const Index* rows = terms.rows.data() + first;
    const double* coef = terms.coef.data() + first;
    if (has_rare) {
      fill(rows, count, columns, scratch_.rows(), pool);
      add_rows<Real>(loops_, scratch_.rows(), coef, count, size, sum, pool);
      continue;
    }
    const std::size_t span =
        items_per_task(double(count * loops_.block_width) * cycles_per_value());
    pool.run_ranges(columns.blocks, span, [&](std::size_t begin, std::size_t end) {
      loops_.accumulate(job(rows, count, columns, begin, end), coef, sum);
    });
  }
}

template class Evaluator<float>;
template class Evaluator<double>;

}  // namespace pu_svm
