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
  double* products() { return product_.data(); }  // K coef at each place

  void set_slopes(std::size_t place, const Box& box, double coef) {
    slope_up_[place] = box.slope_up(coef);
    slope_down_[place] = box.slope_down(coef);
  }

  // Finds the most violating pair, and candidates for the next call of choose().
  Extremes survey(std::size_t working_set_size);

  // Places in increasing order: the worst violators, and free rows of the last working set.
  const Indices& choose(std::size_t working_set_size);

  // The places that would move for some bias in [low, high].
  std::size_t count_contenders(double low, double high) const;
  Indices contenders(double low, double high) const;

 private:
  struct Candidates {
    std::vector<double> best, where;
  };
  bool contends(std::size_t place, double low, double high) const {
    return (slope_up_[place] - product_[place] >= low) |
           (slope_down_[place] - product_[place] <= high);
  }
  void take(Index place);
  void take_best(const Candidates&, std::size_t count);

  std::size_t size_;
  const Routines& routines_;
  std::vector<double> product_, slope_up_, slope_down_;
  Candidates rising_, falling_;
  Indices chosen_;
  std::vector<std::int64_t> last_round_, first_round_;  // of a place's stay in the working set
  std::int64_t round_ = 1;
};

}  // namespace pu_svm
