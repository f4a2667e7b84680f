#pragma once

#include <cstddef>
#include <memory>
#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace pu_svm {

inline std::size_t round_up(std::size_t count, std::size_t step) {
  return (count + step - 1) / step * step;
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
    constexpr std::size_t cache_line = 64, huge_page = std::size_t(2) << 20;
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

}  // namespace pu_svm
