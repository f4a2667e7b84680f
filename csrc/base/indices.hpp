// Lists of rows, and the orders in which the solvers visit them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

namespace pu_svm {

using Index = std::int32_t;
using Indices = std::vector<Index>;

inline Indices first_indices(std::size_t count) {
  Indices indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

// The multiples of the golden ratio, modulo 1, spread evenly whatever the order of the rows.
inline std::size_t scattered_place(std::size_t trial, std::size_t size) {
  constexpr std::uint32_t golden_ratio = 0x9e3779b9;  // its fraction, in units of 2^-32
  return std::size_t(std::uint64_t(std::uint32_t(trial * golden_ratio)) * size >> 32);
}

// By hand, because std::shuffle differs between standard libraries. `random` gives 64 bits.
template <class Random>
void shuffle(Indices& rows, Random& random) {
  for (std::size_t k = rows.size(); k > 1; --k) {
    std::swap(rows[k - 1], rows[((random() >> 32) * k) >> 32]);
  }
}

}  // namespace pu_svm
