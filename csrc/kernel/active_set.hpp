// The rows that SMO is still working on, and the choice of a working set among them.
#pragma once

#include <vector>

#include "base/dual.hpp"
#include "kernel/kernel_matrix.hpp"

namespace pu_svm {

// A "place" is a position in this set. The arrays are padded with rows that cannot move.
class ActiveSet {
 public:
  ActiveSet(std::size_t size, const Routines&);

  std::size_t size() const { return size_; }
  std::size_t free_rows() const { return free_rows_; }
  double* products() { return product_.data(); }  // K coef at each place

  void set_slopes(std::size_t place, const Box& box, double coef) {
    free_rows_ -= is_free(place);
    slope_up_[place] = box.slope_up(coef);
    slope_down_[place] = box.slope_down(coef);
    free_rows_ += is_free(place);
  }

  // Makes the next surveys choose a sample of the violators, until they have tried this many rows.
  void sample_for(std::size_t trials) { trials_left_ = trials; }

  // Finds the most violating pair, and chooses at most `wanted` places to work on next: the worst
  // violators and the newest free rows of the last choice, or else a sample of the violators.
  Extremes survey(std::size_t wanted);
  const Indices& chosen() const { return chosen_; }  // in increasing order

  // The places that would move for some bias in [low, high].
  Indices contenders(double low, double high) const;
  double estimate_share_of_contenders(double low, double high) const;

 private:
  bool is_free(std::size_t place) const { return slope_up_[place] == slope_down_[place]; }
  bool contends(std::size_t place, double low, double high) const {
    const double product = product_[place];
    return std::max(slope_up_[place] - product - low, high + product - slope_down_[place]) >= 0;
  }
  void take(std::size_t place, Indices& list);
  std::size_t take_sample(const std::vector<double>& slope, double sign, std::size_t count);
  double take_violators(const std::vector<double>& slope, double sign, std::size_t count);

  std::size_t size_;
  const Routines& routines_;
  std::vector<double> product_, slope_up_, slope_down_, best_, where_;
  std::vector<std::uint64_t> taken_;  // a bit for each place
  Indices chosen_, newest_first_;
  std::size_t free_rows_ = 0, trials_left_ = 0;
  double bias_ = 0;  // as the last survey estimated it
};

}  // namespace pu_svm
