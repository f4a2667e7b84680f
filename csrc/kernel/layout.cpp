#include "kernel/layout.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "base/dual.hpp"

namespace pu_svm {
namespace {

// In multiply-adds of a tile: one product reached through a column, and using columns at all.
constexpr double scatter_cost = 48, split_cost = 32;

struct Columns {
  std::vector<Index> nonzeros;
  std::vector<double> sums;
};

std::size_t rows_per_task(const Matrix& matrix) {
  return items_per_task(2 * double(matrix.stored) / double(matrix.rows + 1));
}

Columns count_columns(const Matrix& matrix, ThreadPool& pool) {
  // Each part needs its own counts, which pays only where the columns are long.
  const std::size_t parts =
      std::clamp<std::size_t>(matrix.stored / (64 * matrix.columns + 16384), 1, 16);
  std::vector<Columns> counts(parts);
  pool.run(parts, [&](std::size_t part) {
    counts[part] = {std::vector<Index>(matrix.columns), std::vector<double>(matrix.columns)};
    Index* nonzeros = counts[part].nonzeros.data();
    double* sums = counts[part].sums.data();
    const std::size_t end = matrix.rows * (part + 1) / parts;
    for (std::size_t row = matrix.rows * part / parts; row < end; ++row) {
      matrix.for_each(row, [&](std::size_t column, double value) {
        nonzeros[column] += value != 0;
        sums[column] += value;
      });
    }
  });
  for (std::size_t part = 1; part < parts; ++part) {
    for (std::size_t column = 0; column < matrix.columns; ++column) {
      counts[0].nonzeros[column] += counts[part].nonzeros[column];
      counts[0].sums[column] += counts[part].sums[column];
    }
  }
  return std::move(counts[0]);
}

// The largest squared distance of a row from `centre`.
double largest_radius(const Matrix& matrix, const std::vector<double>& centre, ThreadPool& pool) {
  double centre_norm = 0;
  for (double value : centre) centre_norm += value * value;
  std::vector<double> distances(matrix.rows + 1);
  pool.run_ranges(matrix.rows, rows_per_task(matrix), [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) {
      double distance = centre_norm;
      matrix.for_each(row, [&](std::size_t column, double value) {
        distance += value * (value - 2 * centre[column]);
      });
      if (!std::isfinite(distance)) throw_overflow();
      distances[row] = distance;
    }
  });
  return *std::max_element(distances.begin(), distances.end());
}

double largest_value(const Layout& layout) {
  if (layout.transform == Transform::identity) return layout.largest_exponent;
  if (layout.transform != Transform::power) return 1;
  return std::pow(layout.largest_exponent, layout.kernel.degree);
}

}  // namespace

Layout::Layout(const Matrix& matrix, const Kernel& chosen, ThreadPool& pool) : kernel(chosen) {
  if (!(kernel.gamma >= 0) || kernel.degree < 0 || !std::isfinite(kernel.gamma + kernel.coef0)) {
    throw std::invalid_argument("gamma and degree must not be negative, and coef0 must be finite");
  }
  const bool rbf = kernel.type == KernelType::rbf;
  if (rbf) {
    transform = Transform::exp2;
    scale = std::sqrt(2 * kernel.gamma / std::log(2.0));
  } else if (kernel.type == KernelType::linear) {
    kernel.coef0 = 0;
  } else {
    transform = kernel.type == KernelType::poly ? Transform::power : Transform::tanh;
    scale = std::sqrt(kernel.gamma);
  }

  Columns columns = count_columns(matrix, pool);
  const double rows = double(std::max<std::size_t>(matrix.rows, 1));
  const auto column_cost = [&](Index nonzeros) {
    return scatter_cost * (nonzeros / rows) * (nonzeros / rows);
  };
  double saving = -split_cost;
  for (Index nonzeros : columns.nonzeros) saving += std::max(0.0, 1 - column_cost(nonzeros));
  all_tiled = saving <= 0;
  slot.assign(matrix.columns, unused);
  for (std::size_t column = 0; column < matrix.columns; ++column) {
    const bool in_tile = all_tiled || column_cost(columns.nonzeros[column]) >= 1;
    double& mean = columns.sums[column];
    mean = in_tile && rbf ? mean / rows : 0;
    if (!in_tile) continue;
    slot[column] = Index(tiled++);
    centre.push_back(mean);
  }
  for (std::size_t column = 0; column < matrix.columns; ++column) {
    if (slot[column] != unused || columns.nonzeros[column] == 0) continue;
    slot[column] = Index(tiled + rare++);
    rare_cost += column_cost(columns.nonzeros[column]);
  }
  if (rare > 0) rare_cost += split_cost;

  largest_exponent = scale * scale * largest_radius(matrix, columns.sums, pool);
  if (!rbf) largest_exponent += std::abs(kernel.coef0);
  // Values must fit in a float, as in libSVM, so that a model means the same in both.
  const bool fits = largest_value(*this) <= std::numeric_limits<float>::max();
  if (!fits || !(largest_exponent < 1e140)) throw_overflow();
}

double Layout::float_error(double largest_coef, double coef_norm) const {
  constexpr double rounding = std::numeric_limits<float>::epsilon() / 2;
  const double value = largest_value(*this);
  const bool bounded = transform == Transform::exp2 || transform == Transform::tanh;
  if (value < 1e-6 || value > 1e12 || (bounded && largest_exponent > 1e4)) {
    return std::numeric_limits<double>::infinity();
  }
  // Each value is rounded, and a few near the worst row also carry their argument's error.
  const double amplification = bounded ? largest_exponent : kernel.degree;
  return rounding * value * (coef_norm + amplification * largest_coef);
}

}  // namespace pu_svm
