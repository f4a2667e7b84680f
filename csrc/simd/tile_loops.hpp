// Kernel values a tile at a time: the dot products stay in registers until they are transformed.
#pragma once

#include "simd/integer_pairs.hpp"
#include "simd/transforms.hpp"

namespace pu_svm {
namespace {

// As large as the registers allow: AVX-512 has 32, the others 16.
constexpr std::size_t tile_rows = 6;
constexpr std::size_t tile_packs = PU_SVM_VECTOR_BYTES == 64 ? 4 : 2;
template <class Real>
constexpr std::size_t block_width = tile_packs * lanes<Real>;

static_assert(terms_per_partial_sum % tile_rows == 0);

template <class Real>
using Tile = Pack<Real>[tile_rows][tile_packs];

// Tiles past the last row repeat it.
template <class Real>
PU_SVM_INLINE std::size_t tile_row(const TileJob<Real>& job, std::size_t position) {
  return smaller(position, job.row_count - 1);
}

template <class Real>
PU_SVM_INLINE void add_products(Pack<Real>& sums, Pack<Real> columns, const Real* row) {
  sums += columns * *row;
}

// Sums is Pack<Real>, or PairSums<Real> if the features are integers. Those are summed exactly,
// and only then scaled and added to the offsets.
template <class Sums, class Real>
PU_SVM_INLINE void dot_products(const TileJob<Real>& job, std::size_t first, std::size_t block,
                                Tile<Real>& tile) {
  constexpr bool in_pairs = !std::is_same_v<Sums, Pack<Real>>;
  const Real* row_values[tile_rows];
  Real row_offsets[tile_rows];
  Sums sums[tile_rows][tile_packs] = {};
  const Real* offsets = job.column_offsets + block * block_width<Real>;
  PU_SVM_UNROLL
  for (std::size_t r = 0; r < tile_rows; ++r) {
    const std::size_t row = std::size_t(job.rows[tile_row(job, first + r)]);
    row_values[r] = job.row_values + row * job.features;
    row_offsets[r] = job.row_offsets[row];
    PU_SVM_UNROLL
    for (std::size_t p = 0; p < tile_packs; ++p) {
      if constexpr (!in_pairs) sums[r][p] = load(offsets + p * lanes<Real>) + row_offsets[r];
    }
  }
  const Real* columns = job.column_values + block * job.features * block_width<Real>;
  for (std::size_t k = 0; k < job.features; ++k, columns += block_width<Real>) {
    Pack<Real> column[tile_packs];
    PU_SVM_UNROLL
    for (std::size_t p = 0; p < tile_packs; ++p) column[p] = load(columns + p * lanes<Real>);
    PU_SVM_UNROLL
    for (std::size_t r = 0; r < tile_rows; ++r) {
      PU_SVM_UNROLL
      for (std::size_t p = 0; p < tile_packs; ++p)
        add_products(sums[r][p], column[p], row_values[r] + k);
    }
  }
  PU_SVM_UNROLL
  for (std::size_t r = 0; r < tile_rows; ++r) {
    PU_SVM_UNROLL
    for (std::size_t p = 0; p < tile_packs; ++p) {
      if constexpr (in_pairs) {
        tile[r][p] =
            to_floats(sums[r][p]) * job.unit + (load(offsets + p * lanes<Real>) + row_offsets[r]);
      } else {
        tile[r][p] = sums[r][p];
      }
    }
  }
}

template <Transform transform, class Sums, class Real>
void fill_as(const TileJob<Real>& job, Real* const* out, bool preloaded) {
  for (std::size_t block = job.first_block; block < job.end_block; ++block) {
    for (std::size_t first = 0; first < job.row_count; first += tile_rows) {
      Tile<Real> tile;
      dot_products<Sums>(job, first, block, tile);
      PU_SVM_UNROLL
      for (std::size_t r = 0; r < tile_rows; ++r) {
        if (first + r >= job.row_count) break;
        Real* to = out[first + r] + block * block_width<Real>;
        PU_SVM_UNROLL
        for (std::size_t p = 0; p < tile_packs; ++p) {
          if (preloaded) tile[r][p] += load(to + p * lanes<Real>);
        }
        apply<transform, tile_packs, Real>(tile[r], job.degree);
        PU_SVM_UNROLL
        for (std::size_t p = 0; p < tile_packs; ++p) store(to + p * lanes<Real>, tile[r][p]);
      }
    }
  }
}

template <Transform transform, class Sums, class Real>
void accumulate_as(const TileJob<Real>& job, const double* coef, double* sum) {
  for (std::size_t begin = 0; begin < job.row_count; begin += terms_per_partial_sum) {
    const std::size_t count = smaller(terms_per_partial_sum, job.row_count - begin);
    Real factor[terms_per_partial_sum] = {};
    for (std::size_t r = 0; r < count; ++r) factor[r] = Real(coef[begin + r]);
    for (std::size_t block = job.first_block; block < job.end_block; ++block) {
      Pack<Real> partial[tile_packs] = {};
      for (std::size_t first = 0; first < count; first += tile_rows) {
        Tile<Real> tile;
        dot_products<Sums>(job, begin + first, block, tile);
        PU_SVM_UNROLL
        for (std::size_t r = 0; r < tile_rows; ++r) {
          apply<transform, tile_packs, Real>(tile[r], job.degree);
          PU_SVM_UNROLL
          for (std::size_t p = 0; p < tile_packs; ++p) partial[p] += tile[r][p] * factor[first + r];
        }
      }
      PU_SVM_UNROLL
      for (std::size_t p = 0; p < tile_packs; ++p) {
        add_to<Real>(sum + block * block_width<Real> + p * lanes<Real>, partial[p]);
      }
    }
  }
}

template <class Sums, class Real>
void fill_with(const TileJob<Real>& job, Real* const* out, bool preloaded) {
  switch (job.transform) {
    case Transform::identity:
      return fill_as<Transform::identity, Sums>(job, out, preloaded);
    case Transform::power:
      return fill_as<Transform::power, Sums>(job, out, preloaded);
    case Transform::exp2:
      return fill_as<Transform::exp2, Sums>(job, out, preloaded);
    case Transform::tanh:
      return fill_as<Transform::tanh, Sums>(job, out, preloaded);
  }
}

template <class Sums, class Real>
void accumulate_with(const TileJob<Real>& job, const double* coef, double* sum) {
  switch (job.transform) {
    case Transform::identity:
      return accumulate_as<Transform::identity, Sums>(job, coef, sum);
    case Transform::power:
      return accumulate_as<Transform::power, Sums>(job, coef, sum);
    case Transform::exp2:
      return accumulate_as<Transform::exp2, Sums>(job, coef, sum);
    case Transform::tanh:
      return accumulate_as<Transform::tanh, Sums>(job, coef, sum);
  }
}

template <class Real>
void fill(const TileJob<Real>& job, Real* const* out, bool preloaded) {
  if (job.unit > 0) return fill_with<PairSums<Real>>(job, out, preloaded);
  fill_with<Pack<Real>>(job, out, preloaded);
}

template <class Real>
void accumulate(const TileJob<Real>& job, const double* coef, double* sum) {
  if (job.unit > 0) return accumulate_with<PairSums<Real>>(job, coef, sum);
  accumulate_with<Pack<Real>>(job, coef, sum);
}

}  // namespace
}  // namespace pu_svm
