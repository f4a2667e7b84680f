#pragma once

#include <algorithm>
#include <list>
#include <vector>

#include "base/buffer.hpp"
#include "base/matrix.hpp"

namespace pu_svm {

// Whole rows of a kernel matrix; the least recently used one gives way.
template <class Real>
class RowCache {
 public:
  RowCache(std::size_t rows, std::size_t row_length, std::size_t bytes)
      : row_length_(row_length),
        capacity_(std::min(rows, bytes / (row_length * sizeof(Real)))),
        storage_(capacity_ * row_length),
        entries_(rows) {}

  std::size_t capacity() const { return capacity_; }
  std::size_t free_slots() const { return capacity_ - order_.size(); }

  const Real* find(Index row) {
    if (order_.empty()) return nullptr;
    Entry& entry = entries_[row];
    if (entry.values) order_.splice(order_.end(), order_, entry.place);
    return entry.values;
  }

  // Room for a row that is not here. The caller fills it, or else clears the cache.
  Real* admit(Index row) {
    Real* values = storage_.data() + order_.size() * row_length_;
    if (free_slots() == 0) {
      values = entries_[order_.front()].values;
      entries_[order_.front()].values = nullptr;
      order_.pop_front();
    }
    entries_[row] = {values, order_.insert(order_.end(), row)};
    return values;
  }

  void clear() {
    for (Index row : order_) entries_[row].values = nullptr;
    order_.clear();
  }

 private:
  struct Entry {
    Real* values = nullptr;
    std::list<Index>::iterator place;
  };
  std::size_t row_length_, capacity_;
  Buffer<Real> storage_;
  std::vector<Entry> entries_;
  std::list<Index> order_;
};

}  // namespace pu_svm
