#pragma once

#include <cmath>
#include <vector>

#include "base/dual.hpp"
#include "linear/design.hpp"

namespace pu_svm {

// A row's coefficient as a function of its margin: five pieces, of which the odd ones slope.
struct Response {
  Box box;
  double anchor, slope;

  double below(double margin) const { return anchor + slope * (1 - margin); }
  double above(double margin) const { return anchor - slope * (1 + margin); }
  double at(double margin) const {
    return box.clip(std::min(below(margin), std::max(above(margin), box.kink)));
  }
};

// Sums over all rows: of the coefficients, of their absolute values, and of the curvature.
struct Totals {
  double sum, size, curvature;

  void operator+=(const Totals& other) {
    sum += other.sum;
    size += other.size;
    curvature += other.curvature;
  }
};

// Each row's margin and coefficient during Newton's method. Only the active rows follow a step.
// The others are held, and their margins are out of date until `compute_margins`.
class RowResponses {
 public:
  RowResponses(const Design& design, const Bounds& bounds, ThreadPool& pool)
      : design_(design),
        bounds_(bounds),
        pool_(pool),
        coef_(bounds.size),
        curvature_(bounds.size),
        change_(bounds.size),
        margins_(bounds.size) {}

  const std::vector<double>& coef() const { return coef_; }
  const std::vector<double>& curvature() const { return curvature_; }
  const std::vector<double>& margins() const { return margins_; }
  double reach() const { return reach_; }
  bool all_active() const { return held_.empty(); }

  void begin_round(std::vector<double> anchor, double stiffness, double reach) {
    anchor_ = std::move(anchor);
    stiffness_ = stiffness;
    activate(reach);
  }

  void compute_margins(const std::vector<double>& weights, double bias) {
    design_.multiply(weights.data(), margins_.data(), pool_);
    for (double& margin : margins_) margin += bias;
  }

  // Takes up the rows that would move if their margin changed by `reach`, and holds the others.
  void activate(double reach) {
    active_.clear();
    held_.clear();
    held_sum_ = held_size_ = 0;
    for (std::size_t row = 0; row < bounds_.size; ++row) {
      const Box box(bounds_, row);
      if (!box.held_out() &&
          (coef_[row] != anchor_[row] || box.pull(coef_[row], margins_[row]) >= -reach)) {
        active_.push_back(Index(row));
      } else {
        held_.push_back(Index(row));
        held_sum_ += coef_[row];
        held_size_ += std::abs(coef_[row]);
      }
    }
    reach_ = reach;
  }

  // How far past its corner the margin of a held row is, at most.
  double largest_held_pull() const {
    double pull = 0;
    for (Index row : held_)
      pull = std::max(pull, Box(bounds_, row).pull(coef_[row], margins_[row]));
    return pull;
  }

  // Gives each active row the coefficient that its margin calls for, and keeps combined = X' coef.
  Totals update(std::vector<double>& combined) {
    run_blocks([&](std::size_t begin, std::size_t end, Block& block) {
      // The first block adds in place, so wide data with few rows needs no second vector.
      block.combined.assign(begin == 0 ? 0 : combined.size(), 0.0);
      double* sum = begin == 0 ? combined.data() : block.combined.data();
      Totals totals{};
      for (std::size_t k = begin; k < end; ++k) {
        const Index row = active_[k];
        const Response curve = response(row);
        const double coef = curve.at(margins_[row]);
        curvature_[row] = curve.box.is_free(coef) ? curve.box.upper - curve.box.lower : 0;
        if (coef != coef_[row]) design_.axpy(coef - coef_[row], row, sum);
        coef_[row] = coef;
        totals += {coef, std::abs(coef), curvature_[row]};
      }
      block.totals = totals;
    });
    Totals totals{held_sum_, held_size_, 0};
    for (const Block& block : blocks_) {
      totals += block.totals;
      design_.routines.full.axpy(1, block.combined.data(), combined.data(), block.combined.size());
    }
    return totals;
  }

  // Finds what a whole step would do to the margins, and returns the largest change.
  double propose(const std::vector<double>& step, double bias_step) {
    run_blocks([&](std::size_t begin, std::size_t end, Block& block) {
      for (std::size_t k = begin; k < end; ++k)
        change_[active_[k]] = design_.dot(active_[k], step.data()) + bias_step;
      block.step = effect_of_step(begin, end);
    });
    double largest = 0;
    for (const Block& block : blocks_) largest = std::max(largest, block.step.largest_change);
    return largest;
  }

  // The root in (0, 1] of the objective's derivative along the step, which is piecewise linear,
  // rises, and starts at -descent. Only the rows that change piece are looked at again.
  double line_search(double descent, double curvature) {
    crossing_.clear();
    for (const Block& block : blocks_) {
      curvature += block.step.curvature;
      crossing_.insert(crossing_.end(), block.step.crossing.begin(), block.step.crossing.end());
    }
    double low = 0, high = 1, length = 1;
    for (int iteration = 0; iteration < 100; ++iteration) {
      pool_.poll();
      double derivative = length * curvature - descent, second = curvature;
      for (Index row : crossing_) {
        const Response curve = response(row);
        const double change = change_[row], coef = curve.at(margins_[row] + length * change);
        derivative += (coef_[row] - coef) * change;
        second += curve.box.is_free(coef) ? curve.slope * change * change : 0;
      }
      if (std::abs(derivative) <= 1e-3 * descent || (length == 1 && derivative < 0)) return length;
      (derivative < 0 ? low : high) = length;
      length -= derivative / second;
      if (!(length > low && length < high)) length = (low + high) / 2;
    }
    return low;
  }

  // Takes that share of the proposed step.
  void advance(double length) {
    for (Index row : active_) margins_[row] += length * change_[row];
  }

 private:
  struct StepEffect {
    double largest_change = 0;
    double curvature = 0;  // along the step, of the rows that stay on one slope
    Indices crossing;      // the rows that change piece
  };

  // One task's results. They are added up in order, so the number of threads changes nothing.
  struct Block {
    Totals totals;
    std::vector<double> combined;
    StepEffect step;
  };

  template <class Task>
  void run_blocks(Task task) {
    // A block's rows must cost much more than clearing and adding its own vector of features.
    constexpr double least_cycles = 2e5, cycles_per_feature = 32;
    const double cycles = least_cycles + cycles_per_feature * double(design_.matrix.columns);
    const std::size_t size = items_per_task(design_.cycles_per_row(), cycles);
    blocks_.resize((active_.size() + size - 1) / size);
    pool_.run_ranges(active_.size(), size, [&](std::size_t begin, std::size_t end) {
      task(begin, end, blocks_[begin / size]);
    });
  }

  StepEffect effect_of_step(std::size_t begin, std::size_t end) const {
    StepEffect effect;
    for (std::size_t k = begin; k < end; ++k) {
      const Index row = active_[k];
      const Response curve = response(row);
      const double change = change_[row], coef = curve.at(margins_[row] + change);
      effect.largest_change = std::max(effect.largest_change, std::abs(change));
      if (coef == coef_[row]) continue;
      const bool same_slope = curvature_[row] > 0 && curve.box.is_free(coef) &&
                              (coef < curve.box.kink) == (coef_[row] < curve.box.kink);
      if (same_slope) {
        effect.curvature += curve.slope * change * change;
      } else {
        effect.crossing.push_back(row);
      }
    }
    return effect;
  }

  // In proportion to the row's bounds, so that a weight acts exactly as repeating the row does.
  Response response(std::size_t row) const {
    const Box box(bounds_, row);
    return {box, anchor_[row], stiffness_ * (box.upper - box.lower)};
  }

  const Design& design_;
  const Bounds& bounds_;
  ThreadPool& pool_;
  std::vector<double> anchor_, coef_, curvature_, change_, margins_;
  Indices active_, held_, crossing_;
  std::vector<Block> blocks_;
  double held_sum_ = 0, held_size_ = 0;  // of the held rows' coefficients, and of their sizes
  double stiffness_ = 1, reach_ = blocked;
};

}  // namespace pu_svm
