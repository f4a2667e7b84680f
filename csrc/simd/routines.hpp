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
  const Real* row_values;  // [row][feature]
  const Real* row_offsets;
  const Index* rows;
  std::size_t row_count;
  const Real* column_values;  // [block][feature][column of the block]
  const Real* column_offsets;
  std::size_t first_block, end_block;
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
  KernelRoutines<float> single;
  KernelRoutines<double> full;
  void (*best_in_buckets)(const BucketJob&);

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

extern const Routines portable_routines, avx2_routines, avx512_routines;

}  // namespace pu_svm
