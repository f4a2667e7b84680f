// The hot loops, as a table of functions for each instruction set.
#pragma once

#include <cstddef>
#include <cstdint>

#include "pu_svm.hpp"

#if defined(__GNUC__) && defined(__x86_64__)
#define PU_SVM_X86_LEVELS 1
#endif

namespace pu_svm {

// Every kernel is  transform(offset_i + offset_j + x_i . x_j)  on suitably scaled features.
enum class Transform { identity, power, exp2, tanh };

// Kernel values between some rows and some blocks of columns.
template <class Real>
struct TileJob {
  Transform transform;
  int degree;
  std::size_t features;
  Real unit;  // If above 0, each feature is two 16-bit integers, whose products count this much.
  const Real* row_values;  // [row][feature]
  const Real* row_offsets;
  const Index* rows;
  std::size_t row_count;
  const Real* column_values;  // [block][feature][column of the block]
  const Real* column_offsets;
  std::size_t first_block, end_block;
};

// Sums run in Real for this many terms, then move to double.
constexpr std::size_t terms_per_partial_sum = 48;

// A strip of a symmetric matrix, with at most `terms_per_partial_sum` rows. The values and the
// coefficients of its columns are padded to a whole block, the coefficients with zeros.
template <class Real>
struct StripJob {
  const Real* const* values;
  std::size_t rows, columns;
  const Real* row_coef;
  const Real* column_coef;
  double* row_sums;
  double* column_sums;  // may be null
};

// A working set. Each array is padded to `size` with rows that cannot move.
template <class Real>
struct PairState {
  std::size_t size;
  Real* product;  // K coef, less a constant
  const Real* slope_up;
  const Real* slope_down;
  const Real* diagonal;
};

struct Choice {
  std::size_t row;
  double violation;
};

// A quantity under momentum. linear/momentum.hpp says how the halves make its value.
struct alignas(16) Lagged {
  double lead, lag;
};

constexpr std::size_t max_working_set = 2048;
constexpr double min_curvature = 1e-12;  // stands in where the kernel is not positive definite

template <class Real>
struct KernelRoutines {
  std::size_t block_width;
  // out[r][column] = K(r, column). With `preloaded`, out already holds part of the dot product.
  void (*fill)(const TileJob<Real>&, Real* const* out, bool preloaded);
  // sum[column] += sum over r of coef[r] K(r, column), without storing K.
  void (*accumulate)(const TileJob<Real>&, const double* coef, double* sum);
  // sum[k] += sum over r of coef[r] rows[r][k], for k in [begin, end).
  void (*add_rows)(const Real* const* rows, const double* coef, std::size_t count,
                   std::size_t begin, std::size_t end, double* sum);
  // row_sums += values column_coef, and column_sums += values' row_coef.
  void (*multiply_both_ways)(const StripJob<Real>&);
  // The first k in [begin, end) whose value is above `limit` or limits[k], or else `end`.
  std::size_t (*first_above)(const Real* values, Real limit, const Real* limits, std::size_t begin,
                             std::size_t end);
  // Applies product += step (raised - lowered), then finds the best row to raise.
  Choice (*step_and_choose)(const PairState<Real>&, const Real* raised, const Real* lowered,
                            Real step);
  // The row to lower with it, by the second-order rule.
  std::size_t (*choose_partner)(const PairState<Real>&, std::size_t row, const Real* kernel_row);
  double (*dot)(const Real* row, const double* weights, std::size_t count);
  void (*axpy)(double factor, const Real* row, double* weights, std::size_t count);
  // The same two for a sparse row, on both halves of each weight at once.
  Lagged (*lagged_dot)(const Real* row, const Index* columns, const Lagged* weights,
                       std::size_t count);
  void (*lagged_axpy)(Lagged factor, const Real* row, const Index* columns, Lagged* weights,
                      std::size_t count);
};

// Row k falls in bucket k % buckets. Both counts are multiples of `bucket_step`.
struct BucketJob {
  const double* slope;
  const double* product;
  std::size_t size, buckets;
  double sign;
  double* best;  // the largest sign * (slope - product) in each bucket
  double* where;
};
constexpr std::size_t bucket_step = 8;

struct Routines {
  std::size_t vector_bytes;
  bool has_integer_pairs;
  KernelRoutines<float> single;
  KernelRoutines<double> full;
  void (*best_in_buckets)(const BucketJob&);
  // `dot` and `axpy` for a row of 16-bit integers, whose length is a whole number of 64s.
  float (*short_dot)(const std::int16_t* row, const float* weights, std::size_t count);
  void (*short_axpy)(float factor, const std::int16_t* row, float* weights, std::size_t count);

  template <class Real>
  const KernelRoutines<Real>& of() const {
    if constexpr (sizeof(Real) == sizeof(float)) {
      return single;
    } else {
      return full;
    }
  }
};

// Throws std::invalid_argument if this CPU lacks the level.
const Routines& routines_for(SimdLevel);

extern const Routines portable_routines, avx2_routines, avx512_routines, avx512_vnni_routines;

}  // namespace pu_svm
