#include "kernel/active_set.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/tune.hpp"

namespace pu_svm {

ActiveSet::ActiveSet(std::size_t size, const Routines& routines)
    : size_(size),
      routines_(routines),
      product_(round_up(size, column_padding)),
      slope_up_(product_.size(), -blocked),
      slope_down_(product_.size(), blocked),
      last_round_(size),
      first_round_(size) {}

// Sorting every row would cost as much as the step that it prepares. The best of each bucket is
// nearly as good a choice, and always includes the most violating pair.
Extremes ActiveSet::survey(std::size_t working_set_size) {
  const std::size_t buckets =
      std::min(product_.size(), round_up(working_set_size * TUNE(BUCKETS, 1), bucket_step));
  const auto scan = [&](const std::vector<double>& slope, double sign, Candidates& found) {
    found.best.resize(buckets);
    found.where.resize(buckets);
    routines_.best_in_buckets({slope.data(), product_.data(), product_.size(), buckets, sign,
                               found.best.data(), found.where.data()});
    return sign * *std::max_element(found.best.begin(), found.best.end());
  };
  return {scan(slope_up_, 1, rising_), scan(slope_down_, -1, falling_)};
}

void ActiveSet::take(Index place) {
  if (last_round_[place] == round_) return;
  if (last_round_[place] != round_ - 1) first_round_[place] = round_;
  last_round_[place] = round_;
  chosen_.push_back(place);
}

void ActiveSet::take_best(const Candidates& candidates, std::size_t count) {
  std::vector<std::pair<double, Index>> ranked;
  ranked.reserve(candidates.best.size());
  for (std::size_t k = 0; k < candidates.best.size(); ++k) {
    const Index place = Index(candidates.where[k]);
    if (candidates.best[k] > -blocked / 2 && last_round_[place] != round_) {
      ranked.emplace_back(candidates.best[k], place);
    }
  }
  count = std::min(count, ranked.size());
  std::nth_element(ranked.begin(), ranked.begin() + count, ranked.end(), std::greater<>());
  for (std::size_t k = 0; k < count; ++k) take(ranked[k].second);
}

const Indices& ActiveSet::choose(std::size_t working_set_size) {
  if (size_ <= working_set_size) return chosen_ = first_indices(size_);
  // Rows that have just moved are coupled to the new ones: without them the rounds zigzag.
  std::vector<std::pair<std::int64_t, Index>> free_rows;
  for (Index place : chosen_) {
    if (slope_up_[place] == slope_down_[place]) free_rows.emplace_back(-first_round_[place], place);
  }
  const std::size_t kept =
      std::min<std::size_t>(free_rows.size(), working_set_size * TUNE(KEEP, 0.5));
  std::nth_element(free_rows.begin(), free_rows.begin() + kept, free_rows.end());
  ++round_;
  chosen_.clear();
  for (std::size_t k = 0; k < kept; ++k) take(free_rows[k].second);
  take_best(rising_, (working_set_size - kept) / 2);
  take_best(falling_, working_set_size - chosen_.size());
  std::sort(chosen_.begin(), chosen_.end());
  return chosen_;
}

std::size_t ActiveSet::count_contenders(double low, double high) const {
  std::size_t count = 0;
  for (std::size_t place = 0; place < size_; ++place) count += contends(place, low, high);
  return count;
}

Indices ActiveSet::contenders(double low, double high) const {
  Indices places;
  for (std::size_t place = 0; place < size_; ++place) {
    if (contends(place, low, high)) places.push_back(Index(place));
  }
  return places;
}

}  // namespace pu_svm
