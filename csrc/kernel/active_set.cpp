#include "kernel/active_set.hpp"

#include <algorithm>
#include <bitset>
#include <utility>

namespace pu_svm {
namespace {

// A sample passes over rows whose margin is wrong by less than this, since few of them would move.
constexpr double least_sampled_violation = 0.2;

std::size_t lowest_set_bit(std::uint64_t bits) {
#ifdef __GNUC__
  return std::size_t(__builtin_ctzll(bits));
#else
  return std::bitset<64>(~bits & (bits - 1)).count();
#endif
}

}  // namespace

ActiveSet::ActiveSet(std::size_t size, const Routines& routines)
    : size_(size),
      routines_(routines),
      product_(round_up(size, column_padding)),
      slope_up_(product_.size(), -blocked),
      slope_down_(product_.size(), blocked),
      taken_(product_.size() / 64) {}

void ActiveSet::take(std::size_t place, Indices& list) {
  const std::uint64_t bit = std::uint64_t(1) << place % 64;
  if (taken_[place / 64] & bit) return;
  taken_[place / 64] |= bit;
  list.push_back(Index(place));
}

// Takes up to `count` places that clearly violate at the last survey's bias, and returns how many.
std::size_t ActiveSet::take_sample(const std::vector<double>& slope, double sign,
                                   std::size_t count) {
  const std::size_t before = newest_first_.size();
  for (; trials_left_ > 0 && newest_first_.size() < before + count; --trials_left_) {
    const std::size_t place = scattered_place(trials_left_, size_);
    if (sign * (slope[place] - product_[place] - bias_) > least_sampled_violation)
      take(place, newest_first_);
  }
  return newest_first_.size() - before;
}

// Ranking every row would cost as much as the step that it prepares. The best of each of `count`
// buckets is as good a choice in practice, and always includes the very best.
double ActiveSet::take_violators(const std::vector<double>& slope, double sign, std::size_t count) {
  // A sample leaves room for a few buckets, since the most violating pair must be among the rows.
  count -= take_sample(slope, sign, count - bucket_step);
  const std::size_t buckets = std::min(product_.size(), count / bucket_step * bucket_step);
  best_.resize(buckets);
  where_.resize(buckets);
  routines_.best_in_buckets(
      {slope.data(), product_.data(), product_.size(), buckets, sign, best_.data(), where_.data()});
  double best = -blocked;
  for (std::size_t k = 0; k < buckets; ++k) {
    if (best_[k] > -blocked / 2) take(std::size_t(where_[k]), newest_first_);
    best = std::max(best, best_[k]);
  }
  return sign * best;
}

Extremes ActiveSet::survey(std::size_t wanted) {
  // Rows that have just moved are coupled to the new ones: without them the rounds zigzag.
  const std::size_t most_kept = trials_left_ > 0 ? 0 : wanted / 2;
  Indices kept;
  for (Index place : newest_first_) {
    if (kept.size() < most_kept && is_free(place)) take(place, kept);
  }
  newest_first_.clear();
  Extremes extremes;
  extremes.up = take_violators(slope_up_, 1, (wanted - kept.size()) / 2);
  extremes.down = take_violators(slope_down_, -1, wanted - kept.size() - newest_first_.size());
  newest_first_.insert(newest_first_.end(), kept.begin(), kept.end());
  bias_ = extremes.middle();

  chosen_.clear();
  for (std::size_t word = 0; word < taken_.size(); ++word) {
    for (std::uint64_t bits = std::exchange(taken_[word], 0); bits != 0; bits &= bits - 1) {
      chosen_.push_back(Index(64 * word + lowest_set_bit(bits)));
    }
  }
  if (size_ <= wanted) chosen_ = first_indices(size_);
  return extremes;
}

double ActiveSet::estimate_share_of_contenders(double low, double high) const {
  constexpr std::size_t runs = 64, run_length = 8;
  std::size_t count = 0;
  for (std::size_t run = 0; run < runs; ++run) {
    const std::size_t first = run * (size_ - run_length) / (runs - 1);
    for (std::size_t k = 0; k < run_length; ++k) count += contends(first + k, low, high);
  }
  return double(count) / (runs * run_length);
}

Indices ActiveSet::contenders(double low, double high) const {
  Indices places;
  for (std::size_t place = 0; place < size_; ++place) {
    if (contends(place, low, high)) places.push_back(Index(place));
  }
  return places;
}

}  // namespace pu_svm
