#pragma once

#include <cstddef>
#include <cstdint>

#include "base/indices.hpp"

namespace pu_svm {

// A borrowed matrix of float or double: row-major, or CSR with sorted, distinct indices.
struct Matrix {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t stored = 0;  // length of `values`, and of `indices`
  const void* values = nullptr;
  bool single_precision = false;
  const std::int64_t* row_starts = nullptr;  // null when dense
  const Index* indices = nullptr;

  bool sparse() const { return row_starts != nullptr; }
  std::size_t start(std::size_t row) const {
    return sparse() ? static_cast<std::size_t>(row_starts[row]) : row * columns;
  }
  std::size_t length(std::size_t row) const { return start(row + 1) - start(row); }

  // Calls use(values) with a pointer of the stored type.
  template <class Use>
  auto with_values(std::size_t row, Use&& use) const {
    return single_precision ? use(static_cast<const float*>(values) + start(row))
                            : use(static_cast<const double*>(values) + start(row));
  }

  // Calls visit(column, value) on each stored entry of the row, in order.
  template <class Visit>
  void for_each(std::size_t row, Visit&& visit) const {
    const std::size_t count = length(row);
    with_values(row, [&](const auto* value) {
      if (sparse()) {
        const Index* column = indices + start(row);
        for (std::size_t k = 0; k < count; ++k) visit(std::size_t(column[k]), double(value[k]));
      } else {
        for (std::size_t k = 0; k < count; ++k) visit(k, double(value[k]));
      }
    });
  }
};

// Throws std::invalid_argument unless every access through the matrix stays inside its arrays.
void validate(const Matrix&);

}  // namespace pu_svm
