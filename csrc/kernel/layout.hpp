#pragma once

#include <vector>

#include "base/thread_pool.hpp"
#include "pu_svm.hpp"
#include "simd/routines.hpp"

namespace pu_svm {

// How a matrix's features are stored for a kernel. Those that most rows have go in tiles for the
// SIMD loops; the rare ones stay sparse and are reached through their columns. The choice depends
// on the values alone, not on whether the matrix came dense or sparse.
struct Layout {
  Layout(const Matrix&, const Kernel&, ThreadPool&);

  // An upper estimate of the error in K coef, were the kernel evaluated in float.
  double float_error(double largest_coef, double coef_norm) const;

  // The same, were the tiled features rounded to 16-bit integers.
  double integer_error(double coef_norm) const;
  Layout in_integers() const;

  // A row's tiled features take this many floats or doubles.
  std::size_t cells() const { return quantum > 0 ? (tiled + 1) / 2 : tiled; }

  // Time for one kernel value, in multiply-adds of a tile.
  double cost() const { return double(cells()) + rare_cost + 10; }

  static constexpr Index unused = -1;
  std::vector<Index> slot;     // of each feature: below `tiled` in a tile, then the rare ones
  std::vector<double> centre;  // of each tiled feature. RBF ignores a shift, and rounds less so.
  std::size_t tiled = 0, rare = 0;
  bool all_tiled = false;  // then slot[k] == k
  double rare_cost = 0;

  Kernel kernel;
  Transform transform = Transform::identity;
  double scale = 1;             // of every feature
  double largest_exponent = 0;  // a bound on the terms that the transform's argument sums
  double largest_feature = 0;   // in magnitude, once scaled and centred
  double quantum = 0;           // if above 0, tiled features are stored as 16-bit multiples of this
};

}  // namespace pu_svm
