// Rows of a matrix, rearranged for the kernel loops.
#pragma once

#include <vector>

#include "base/buffer.hpp"
#include "base/thread_pool.hpp"
#include "kernel/layout.hpp"

namespace pu_svm {

template <class Real>
struct SparseLists {
  struct Entry {
    Index index;
    Real value;
  };
  std::vector<std::size_t> starts;
  std::vector<Entry> entries;

  const Entry* begin(std::size_t list) const { return entries.data() + starts[list]; }
  const Entry* end(std::size_t list) const { return entries.data() + starts[list + 1]; }
};

// Scaled and centred rows: the left argument of the kernel.
template <class Real>
struct RowFeatures {
  void assign(const Layout&, const Matrix&, std::size_t begin, std::size_t end, ThreadPool&);

  Buffer<Real> tiled;  // [row][feature]
  std::vector<Real> offsets;
  SparseLists<Real> rare;  // of each row, its rare features
};

// Some of those rows, transposed: the right argument of the kernel.
template <class Real>
struct ColumnFeatures {
  void assign(const Layout&, const RowFeatures<Real>&, const Indices& rows, std::size_t block_width,
              ThreadPool&);

  std::size_t blocks = 0;
  Buffer<Real> tiled;  // [block][feature][column of the block]
  std::vector<Real> offsets;
  SparseLists<Real> rare;  // of each rare feature, the columns that have it
};

}  // namespace pu_svm
