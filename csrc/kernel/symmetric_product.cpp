#include "kernel/symmetric_product.hpp"

#include <algorithm>

#include "kernel/triangle.hpp"

namespace pu_svm {

template <class Real>
void symmetric_product(const Evaluator<Real>& evaluator, std::vector<Solution>& solutions,
                       ThreadPool& pool) {
  const std::size_t size = evaluator.size();
  Indices order = first_indices(size);
  const auto is_support = [&](Index row) {
    return std::any_of(solutions.begin(), solutions.end(),
                       [&](const Solution& solution) { return solution.coef[row] != 0; });
  };
  const std::size_t support =
      std::size_t(std::stable_partition(order.begin(), order.end(), is_support) - order.begin());

  // These two are in the order of the walk.
  std::vector<std::vector<Real>> coef(solutions.size(), std::vector<Real>(size));
  std::vector<std::vector<double>> sums(solutions.size(), std::vector<double>(size));
  for (std::size_t k = 0; k < solutions.size(); ++k) {
    coef[k].resize(round_up(size, column_padding));
    for (std::size_t place = 0; place < size; ++place) {
      coef[k][place] = Real(solutions[k].coef[order[place]]);
    }
  }
  walk_triangle(evaluator, order, support, pool, [&](const Strip<Real>& strip) {
    for (std::size_t k = 0; k < solutions.size(); ++k) {
      double* column_sums = strip.is_mirrored ? &sums[k][strip.first_column] : nullptr;
      evaluator.loops().multiply_both_ways({strip.values, strip.rows, strip.columns,
                                            &coef[k][strip.first_row], &coef[k][strip.first_column],
                                            &sums[k][strip.first_row], column_sums});
    }
  });
  for (std::size_t k = 0; k < solutions.size(); ++k) {
    solutions[k].margins.resize(size);
    for (std::size_t place = 0; place < size; ++place) {
      solutions[k].margins[order[place]] = sums[k][place];
    }
  }
}

template void symmetric_product(const Evaluator<float>&, std::vector<Solution>&, ThreadPool&);
template void symmetric_product(const Evaluator<double>&, std::vector<Solution>&, ThreadPool&);

}  // namespace pu_svm
