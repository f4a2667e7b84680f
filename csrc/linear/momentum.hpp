#pragma once

#include <vector>

#include "linear/design.hpp"

namespace pu_svm {

// The state of accelerated coordinate descent (Fercoq and Richtarik 2015), between two restarts.
//
// The lead coefficients take steps that grow with time, and the true ones follow them as a moving
// average:  coef = lead + lag / length^2.  All share that one factor, so a step touches only the
// features of its own row. The caller keeps the lead coefficients; this keeps their lags, and both
// halves of w = X' coef and of sum(coef).
class Momentum {
 public:
  // `weights` is out of date until `settle`.
  Momentum(const Design& design, std::vector<double>& weights, double balance)
      : design_(design),
        matrix_(design.matrix),
        weights_(weights),
        coef_lags_(matrix_.rows),
        balance_{balance, 0} {
    if (matrix_.sparse()) {
      interleaved_.reserve(weights.size());
      for (double weight : weights) interleaved_.push_back({weight, 0});
    } else {
      weight_lags_.resize(weights.size());
    }
  }

  // The lead's step, as a multiple of plain descent's.
  double length() const { return length_; }

  void advance(double epochs) {
    length_ += epochs / 2;
    decay_ = 1 / (length_ * length_);
  }

  // A row's true coefficient less its lead.
  double lag(std::size_t row) const { return decay_ * coef_lags_[row]; }

  double balance() const { return value_of(balance_); }

  // row . w
  double dot(std::size_t row) const {
    if (!matrix_.sparse())
      return value_of({design_.dot(row, weights_.data()), design_.dot(row, weight_lags_.data())});
    return value_of(matrix_.with_values(row, [&](const auto* value) {
      return design_.loops_for(value).lagged_dot(value, columns(row), interleaved_.data(),
                                                 matrix_.length(row));
    }));
  }

  // Follows a change of the row's lead. Its true coefficient moves by  change / length.
  void move(std::size_t row, double change) {
    const Lagged step{change, change * length_ * (1 - length_)};
    coef_lags_[row] += step.lag;
    balance_ = {balance_.lead + step.lead, balance_.lag + step.lag};
    if (matrix_.sparse()) {
      matrix_.with_values(row, [&](const auto* value) {
        design_.loops_for(value).lagged_axpy(step, value, columns(row), interleaved_.data(),
                                             matrix_.length(row));
      });
    } else {
      design_.axpy(step.lead, row, weights_.data());
      design_.axpy(step.lag, row, weight_lags_.data());
    }
  }

  // Ends the run, and writes the true w to `weights`.
  void settle() {
    for (std::size_t k = 0; k < weights_.size(); ++k) {
      weights_[k] =
          value_of(matrix_.sparse() ? interleaved_[k] : Lagged{weights_[k], weight_lags_[k]});
    }
  }

 private:
  double value_of(Lagged halves) const { return halves.lead + decay_ * halves.lag; }
  const Index* columns(std::size_t row) const { return matrix_.indices + matrix_.start(row); }

  const Design& design_;
  const Matrix& matrix_;
  std::vector<double>& weights_;
  std::vector<double> coef_lags_;
  std::vector<double> weight_lags_;  // for dense rows, with `weights_` as the lead
  std::vector<Lagged> interleaved_;  // for sparse rows, to which both halves cost about one
  Lagged balance_;
  double length_ = 1, decay_ = 1;
};

}  // namespace pu_svm
