// A walk over half of a symmetric kernel matrix, in which each value serves both of its rows.
//
// The rows are cut into m groups. Round r takes the pairs of groups (i, j) with i + j = r modulo m,
// as in a tournament. No group is in two pairs of a round, so each pair's task may write to the
// results of both its groups, and the order of the writes does not depend on the threads.
#pragma once

#include <algorithm>
#include <vector>

#include "kernel/evaluator.hpp"

namespace pu_svm {

// Enough groups to keep several threads busy, and none so large that its strips leave the cache.
constexpr std::size_t least_groups = 16, largest_group = 1024;

// values[r][c] is the kernel between the rows at places first_row + r and first_column + c.
template <class Real>
struct Strip {
  const Real* const* values;
  std::size_t first_row, rows, first_column, columns;
  bool is_mirrored;  // False on the diagonal, where the walk also meets each value's twin.
};

// Calls visit(strip) until every pair of places in `order` is covered, but for pairs of which
// neither is among the first `wanted`.
template <class Real, class Visit>
void walk_triangle(const Evaluator<Real>& evaluator, const Indices& order, std::size_t wanted,
                   ThreadPool& pool, Visit&& visit) {
  constexpr std::size_t strip_rows = terms_per_partial_sum;
  const std::size_t size = order.size();
  const std::size_t side = std::clamp(size / least_groups / column_padding * column_padding,
                                      column_padding, largest_group);
  const std::size_t groups = round_up(size, side) / side;

  const auto visit_pair = [&](std::size_t first_row, std::size_t first_column) {
    const std::size_t end_row = std::min(first_row + side, size);
    const std::size_t width = std::min(side, size - first_column);
    ThreadPool this_thread(1, {});
    ColumnFeatures<Real> columns;
    evaluator.pack(Indices(&order[first_column], &order[first_column] + width), columns,
                   this_thread);
    const Table<Real> values(strip_rows, side);
    for (std::size_t row = first_row; row < end_row; row += strip_rows) {
      const std::size_t count = std::min(strip_rows, end_row - row);
      evaluator.fill(&order[row], count, columns, values.rows(), this_thread);
      visit(Strip<Real>{values.rows(), row, count, first_column, width, first_row != first_column});
    }
  };

  for (std::size_t round = 0; round < groups; ++round) {
    std::vector<std::pair<std::size_t, std::size_t>> pairs;
    for (std::size_t group = 0; group * side < wanted; ++group) {
      const std::size_t other = (round + groups - group) % groups;
      if (other >= group) pairs.emplace_back(other * side, group * side);
    }
    pool.run(pairs.size(), [&](std::size_t k) { visit_pair(pairs[k].first, pairs[k].second); });
  }
}

}  // namespace pu_svm
