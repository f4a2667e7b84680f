// Sums and products of stored rows.
#pragma once

#include "simd/pack.hpp"

namespace pu_svm {
namespace {

// Reads a few rows side by side, each from end to end, which is what prefetchers follow best.
template <std::size_t group, class Real>
PU_SVM_INLINE void add_row_group(const Real* const* rows, const double* coef, std::size_t begin,
                                 std::size_t end, double* sum) {
  const Real* row[group];
  Real factor[group];
  PU_SVM_UNROLL
  for (std::size_t r = 0; r < group; ++r) {
    row[r] = rows[r];
    factor[r] = Real(coef[r]);
  }
  std::size_t k = begin;
  for (; k + lanes<Real> <= end; k += lanes<Real>) {
    Pack<Real> partial{};
    PU_SVM_UNROLL
    for (std::size_t r = 0; r < group; ++r) partial += load(row[r] + k) * factor[r];
    add_to<Real>(sum + k, partial);
  }
  for (; k < end; ++k) {
    Real partial = 0;
    PU_SVM_UNROLL
    for (std::size_t r = 0; r < group; ++r) partial += row[r][k] * factor[r];
    sum[k] += partial;
  }
}

template <class Real>
void add_rows(const Real* const* rows, const double* coef, std::size_t count, std::size_t begin,
              std::size_t end, double* sum) {
  std::size_t r = 0;
  for (; r + 8 <= count; r += 8) add_row_group<8>(rows + r, coef + r, begin, end, sum);
  for (; r < count; ++r) add_row_group<1>(rows + r, coef + r, begin, end, sum);
}

template <class Real>
PU_SVM_INLINE Pack<double> load_as_double(const Real* from) {
  double lane[lanes<double>];
  for (std::size_t k = 0; k < lanes<double>; ++k) lane[k] = from[k];
  return load(lane);
}

template <class Real>
double dot(const Real* row, const double* weights, std::size_t count) {
  constexpr std::size_t width = lanes<double>;
  Pack<double> even{}, odd{};
  std::size_t k = 0;
  for (; k + 2 * width <= count; k += 2 * width) {
    even += load_as_double(row + k) * load(weights + k);
    odd += load_as_double(row + k + width) * load(weights + k + width);
  }
  double sum = 0;
  for (; k < count; ++k) sum += row[k] * weights[k];
  return sum + sum_of_lanes<double>(even + odd);
}

template <class Real>
void axpy(double factor, const Real* row, double* weights, std::size_t count) {
  std::size_t k = 0;
  for (; k + lanes<double> <= count; k += lanes<double>) {
    store(weights + k, load(weights + k) + load_as_double(row + k) * factor);
  }
  for (; k < count; ++k) weights[k] += row[k] * factor;
}

float short_dot(const std::int16_t* row, const float* weights, std::size_t count) {
  constexpr std::size_t width = lanes<float>, run = 4 * width;
  float sum[run] = {};
  for (std::size_t k = 0; k < count; k += run) {
    for (std::size_t l = 0; l < run; ++l) sum[l] += row[k + l] * weights[k + l];
  }
  return sum_of_lanes<float>((load(sum) + load(sum + width)) +
                             (load(sum + 2 * width) + load(sum + 3 * width)));
}

void short_axpy(float factor, const std::int16_t* row, float* weights, std::size_t count) {
  for (std::size_t k = 0; k < count; ++k) weights[k] += row[k] * factor;
}

#if defined(__GNUC__) && !defined(PU_SVM_NO_VECTOR_TYPES)
typedef double Halves PU_SVM_VECTOR(sizeof(Lagged));
#else
struct Halves {
  double lead, lag;
  Halves operator+(Halves other) const { return {lead + other.lead, lag + other.lag}; }
  Halves operator*(double factor) const { return {lead * factor, lag * factor}; }
};
#endif

template <class Real>
Lagged lagged_dot(const Real* row, const Index* columns, const Lagged* weights, std::size_t count) {
  const auto term = [&](std::size_t k) {
    return reinterpret<Halves>(weights[columns[k]]) * double(row[k]);
  };
  Halves sum[4] = {};
  std::size_t k = 0;
  for (; k + 4 <= count; k += 4) {
    PU_SVM_UNROLL
    for (std::size_t l = 0; l < 4; ++l) sum[l] = sum[l] + term(k + l);
  }
  for (; k < count; ++k) sum[0] = sum[0] + term(k);
  return reinterpret<Lagged>((sum[0] + sum[1]) + (sum[2] + sum[3]));
}

template <class Real>
void lagged_axpy(Lagged factor, const Real* row, const Index* columns, Lagged* weights,
                 std::size_t count) {
  const Halves both{factor.lead, factor.lag};
  for (std::size_t k = 0; k < count; ++k) {
    Lagged& weight = weights[columns[k]];
    weight = reinterpret<Lagged>(reinterpret<Halves>(weight) + both * double(row[k]));
  }
}

}  // namespace
}  // namespace pu_svm
