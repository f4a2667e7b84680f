#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace pu_svm {

constexpr std::size_t cache_line = 64;

inline std::size_t round_up(std::size_t count, std::size_t step) {
  return (count + step - 1) / step * step;
}

// For rows that are visited in random order, which the processor cannot foresee.
template <class Value>
void prefetch([[maybe_unused]] const Value* values, [[maybe_unused]] std::size_t count) {
#ifdef __GNUC__
  for (std::size_t k = 0; k < count; k += cache_line / sizeof(Value))
    __builtin_prefetch(values + k);
  __asm__ volatile("");  // Without a side effect, GCC would drop the calls of this function.
#endif
}

// Aligned, uninitialised memory: a page costs nothing until it is first written.
template <class Value>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t count) { reserve(count); }

  // Growing discards the contents.
  void reserve(std::size_t count) {
    if (count <= capacity_) return;
    constexpr std::size_t huge_page = std::size_t(2) << 20;
    const std::size_t bytes = count * sizeof(Value);
    const std::size_t alignment = bytes >= huge_page / 2 ? huge_page : cache_line;
    std::size_t space = round_up(bytes, alignment) + alignment;
    storage_.reset(new char[space]);
    void* start = storage_.get();
    data_ = static_cast<Value*>(std::align(alignment, bytes, start, space));
    capacity_ = count;
#ifdef MADV_HUGEPAGE
    // With small pages, faulting a kernel row in costs more than computing it.
    if (alignment == huge_page) madvise(data_, round_up(bytes, alignment), MADV_HUGEPAGE);
#endif
  }

  Value* data() const { return data_; }
  Value& operator[](std::size_t k) const { return data_[k]; }

 private:
  std::unique_ptr<char[]> storage_;
  Value* data_ = nullptr;
  std::size_t capacity_ = 0;
};

// Rows of equal length in one buffer, with the pointers to them that the loops take.
template <class Value>
class Table {
 public:
  Table() = default;
  Table(std::size_t rows, std::size_t length) { resize(rows, length); }

  // This discards the contents.
  void resize(std::size_t rows, std::size_t length) {
    // A stride of a power of two would map every row to the same cache sets.
    const std::size_t stride = length + cache_line / sizeof(Value);
    storage_.reserve(rows * stride);
    rows_.resize(rows);
    for (std::size_t row = 0; row < rows; ++row) rows_[row] = storage_.data() + row * stride;
  }

  Value* const* rows() const { return rows_.data(); }
  Value* operator[](std::size_t row) const { return rows_[row]; }

 private:
  Buffer<Value> storage_;
  std::vector<Value*> rows_;
};

}  // namespace pu_svm
