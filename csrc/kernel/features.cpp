#include "kernel/features.hpp"

#include <cmath>
#include <cstring>
#include <numeric>

namespace pu_svm {
namespace {

// Stores the row's tiled features, and returns the squared length of its rare ones.
template <class Real>
double pack_row(const Layout& layout, const Matrix& matrix, std::size_t row, Real* tiled) {
  const auto scaled = [&](std::size_t slot, double value) {
    return Real((value - layout.centre[slot]) * layout.scale);
  };
  double rare_norm = 0;
  if (layout.all_tiled && !matrix.sparse()) {
    matrix.for_each(row, [&](std::size_t k, double value) { tiled[k] = scaled(k, value); });
  } else {
    for (std::size_t k = 0; k < layout.tiled; ++k) tiled[k] = scaled(k, 0);
    matrix.for_each(row, [&](std::size_t column, double value) {
      const std::size_t slot = std::size_t(layout.slot[column]);  // unused: beyond every slot
      if (slot < layout.tiled) {
        tiled[slot] = scaled(slot, value);
      } else {
        const double rounded = Real(value * layout.scale);
        rare_norm += rounded * rounded;
      }
    });
  }
  return rare_norm;
}

template <class Real>
double squared_length(const Real* values, std::size_t count) {
  double norm[4] = {};
  std::size_t k = 0;
  for (; k + 4 <= count; k += 4) {
    for (std::size_t l = 0; l < 4; ++l) norm[l] += double(values[k + l]) * values[k + l];
  }
  for (; k < count; ++k) norm[0] += double(values[k]) * values[k];
  return (norm[0] + norm[1]) + (norm[2] + norm[3]);
}

// Stores the values as 16-bit multiples of the quantum, and returns the squared length of those.
template <class Real>
double store_rounded(const std::vector<Real>& values, double quantum, Real* cells) {
  std::vector<std::int16_t> rounded(round_up(values.size(), 2));
  const Real per_quantum = Real(1 / quantum);
  std::int32_t norm = 0;
  for (std::size_t k = 0; k < values.size(); ++k) {
    rounded[k] = std::int16_t(values[k] * per_quantum + std::copysign(Real(0.5), values[k]));
    norm += rounded[k] * rounded[k];
  }
  std::memcpy(cells, rounded.data(), rounded.size() * sizeof(std::int16_t));
  return norm * quantum * quantum;
}

}  // namespace

template <class Real>
void RowFeatures<Real>::assign(const Layout& layout, const Matrix& matrix, std::size_t begin,
                               std::size_t end, ThreadPool& pool) {
  const std::size_t count = end - begin;
  tiled.reserve(count * layout.cells());
  offsets.resize(count);
  const double row_length = double(matrix.stored) / double(matrix.rows + 1);
  const std::size_t step = items_per_task(2 * (double(layout.tiled) + row_length));
  pool.run_ranges(count, step, [&](std::size_t first, std::size_t last) {
    const bool rounds = layout.quantum > 0;
    std::vector<Real> exact(rounds ? layout.tiled : 0);
    for (std::size_t k = first; k < last; ++k) {
      Real* cells = tiled.data() + k * layout.cells();
      double norm = pack_row(layout, matrix, begin + k, rounds ? exact.data() : cells);
      norm += rounds ? store_rounded(exact, layout.quantum, cells)
                     : squared_length(cells, layout.tiled);
      offsets[k] = Real((layout.kernel.type == KernelType::rbf ? -norm : layout.kernel.coef0) / 2);
    }
  });
  if (layout.rare == 0) return;
  rare.starts.assign(1, 0);
  rare.entries.clear();
  if (matrix.sparse()) rare.entries.reserve(matrix.start(end) - matrix.start(begin));
  for (std::size_t row = begin; row < end; ++row) {
    if (row % 1024 == 0) pool.poll();
    matrix.for_each(row, [&](std::size_t column, double value) {
      const Index feature = layout.slot[column] - Index(layout.tiled);
      if (feature >= 0 && value != 0) rare.entries.push_back({feature, Real(value * layout.scale)});
    });
    rare.starts.push_back(rare.entries.size());
  }
}

template <class Real>
void ColumnFeatures<Real>::assign(const Layout& layout, const RowFeatures<Real>& source,
                                  const Indices& rows, std::size_t width, ThreadPool& pool) {
  const std::size_t features = layout.cells(), group = std::min<std::size_t>(width, 16);
  blocks = round_up(rows.size(), width) / width;
  tiled.reserve(blocks * width * features);
  offsets.assign(blocks * width, 0);
  const std::size_t step = items_per_task(2 * double(width * features));
  pool.run_ranges(blocks, step, [&](std::size_t first, std::size_t last) {
    for (std::size_t column = first * width; column < last * width; column += group) {
      const Real* from[16];
      for (std::size_t l = 0; l < group; ++l) {
        const std::size_t row = std::size_t(rows[std::min(column + l, rows.size() - 1)]);
        from[l] = source.tiled.data() + row * features;
        offsets[column + l] = source.offsets[row];
      }
      Real* to = tiled.data() + column / width * width * features + column % width;
      for (std::size_t k = 0; k < features; ++k, to += width) {
        for (std::size_t l = 0; l < group; ++l) to[l] = from[l][k];
      }
    }
  });
  if (layout.rare == 0) return;
  // A counting sort. Each list's start is kept one place on, and moves back as the list fills.
  rare.starts.assign(layout.rare + 2, 0);
  for (std::size_t column = 0; column < rows.size(); ++column) {
    if (column % 1024 == 0) pool.poll();
    const Index row = rows[column];
    for (auto entry = source.rare.begin(row); entry != source.rare.end(row); ++entry) {
      ++rare.starts[entry->index + 2];
    }
  }
  std::partial_sum(rare.starts.begin(), rare.starts.end(), rare.starts.begin());
  rare.entries.resize(rare.starts.back());
  for (std::size_t column = 0; column < rows.size(); ++column) {
    if (column % 1024 == 0) pool.poll();
    const Index row = rows[column];
    for (auto entry = source.rare.begin(row); entry != source.rare.end(row); ++entry) {
      rare.entries[rare.starts[entry->index + 1]++] = {Index(column), entry->value};
    }
  }
}

template struct RowFeatures<float>;
template struct RowFeatures<double>;
template struct ColumnFeatures<float>;
template struct ColumnFeatures<double>;

}  // namespace pu_svm
