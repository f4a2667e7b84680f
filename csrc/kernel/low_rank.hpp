#pragma once

#include "kernel/evaluator.hpp"

namespace pu_svm {

// An approximation of the RBF kernel matrix:  K ~ Z Z'.
//
// With landmark rows whose own kernel matrix is L L', the features of a row x are
// z = inverse(L) K(landmarks, x)  (Nystroem's method; Williams and Seeger 2001). The landmarks
// are spread evenly over the rows, so no label has a part in them.
struct LowRankKernel {
  // No feature is beyond 1, so each is stored in 16 bits, where this stands for 1.
  static constexpr std::int32_t one = 32767;

  std::size_t rank = 0;           // a multiple of `column_padding`
  Buffer<std::int16_t> features;  // [row][rank]

  std::int16_t* row(std::size_t index) const { return features.data() + index * rank; }
};

template <class Real>
LowRankKernel approximate(const Evaluator<Real>&, const Routines&, ThreadPool&);

}  // namespace pu_svm
