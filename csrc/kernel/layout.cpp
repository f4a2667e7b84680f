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

// How far the rows reach from a centre.
struct Extent {
  double squared_radius = 0;
  double half_width = 0;  // along any one axis
};

Extent measure_extent(const Matrix& matrix, const std::vector<double>& centre,
                      const std::vector<Index>& nonzeros, ThreadPool& pool) {
  Extent of_zeros;
  for (std::size_t column = 0; column < matrix.columns; ++column) {
    of_zeros.squared_radius += centre[column] * centre[column];
    if (std::size_t(nonzeros[column]) == matrix.rows) continue;
    of_zeros.half_width = std::max(of_zeros.half_width, std::abs(centre[column]));
  }
  std::vector<Extent> of_rows(matrix.rows);
  pool.run_ranges(matrix.rows, rows_per_task(matrix), [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) {
      Extent own = of_zeros;
      matrix.for_each(row, [&](std::size_t column, double value) {
        own.squared_radius += value * (value - 2 * centre[column]);
        own.half_width = std::max(own.half_width, std::abs(value - centre[column]));
      });
      if (!std::isfinite(own.squared_radius)) throw_overflow();
      of_rows[row] = own;
    }
  });
  Extent extent;
  for (const Extent& own : of_rows) {
    extent.squared_radius = std::max(extent.squared_radius, own.squared_radius);
    extent.half_width = std::max(extent.half_width, own.half_width);
  }
  return extent;
}

// No feature may pass 2^15, and no dot product 2^31, even after rounding has lengthened the rows.
double finest_quantum(const Layout& layout, double radius) {
  const double longest = std::sqrt(0x1p31) - std::sqrt(double(layout.tiled));
  return std::max(radius / longest, layout.largest_feature / (0x1p15 - 2));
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

  const Extent extent = measure_extent(matrix, columns.sums, columns.nonzeros, pool);
  largest_exponent = scale * scale * extent.squared_radius;
  largest_feature = scale * extent.half_width;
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

// Rounding moves each support vector a little, and independently of the others. Where all the rows
// lie close together, the kernel is steeper between them, so a finer quantum gains nothing.
double Layout::integer_error(double coef_norm) const {
  constexpr double error_per_quantum = 0.2, least_radius = 2;
  const double radius = std::max(std::sqrt(largest_exponent), least_radius);
  return error_per_quantum * finest_quantum(*this, radius) * coef_norm;
}

Layout Layout::in_integers() const {
  Layout rounded = *this;
  rounded.quantum = finest_quantum(*this, std::sqrt(largest_exponent));
  return rounded;
}

}  // namespace pu_svm
