#pragma once

#include <memory>
#include <vector>

#include "linear/design.hpp"

namespace pu_svm {

// Solves  (J + stiffness * sum_i weight_i z_i z_i') step = residual,  where z_i is row i followed
// by a 1 for the bias, and J is the identity with a zero for the bias.
class NewtonSystem {
 public:
  virtual ~NewtonSystem() = default;

  // Most weights are zero, but not all. Replaces `residual` by the step.
  virtual void solve(const std::vector<double>& weights, double stiffness,
                     std::vector<double>& residual, ThreadPool&) = 0;
};

// By Cholesky's method, which the features' scales do not affect.
std::unique_ptr<NewtonSystem> direct_system(const Design&);

// Roughly, by conjugate gradients, for features too many to form the matrix.
std::unique_ptr<NewtonSystem> iterative_system(const Design&);

}  // namespace pu_svm
