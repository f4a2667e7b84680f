#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "base/stop.hpp"

namespace pu_svm {

// Threads that live for one call into the core, so a fork never finds one asleep.
//
// A task goes to whichever thread is free. Tasks write disjoint outputs and their limits never
// depend on the number of threads, so neither does any result. The calling thread works too, and
// polls for a stop between tasks: keep each task short.
class ThreadPool {
 public:
  ThreadPool(int threads, StopCheck stop) : threads_(threads), stop_(stop) {}
  ~ThreadPool();

  void poll() { stop_.poll(); }

  // Calls task(0), ..., task(count - 1), and rethrows the first exception.
  void run(std::size_t count, const std::function<void(std::size_t)>& task);

  // Calls task(begin, end) on ranges of at most `step` items that cover [0, count).
  template <class Task>
  void run_ranges(std::size_t count, std::size_t step, Task&& task) {
    run((count + step - 1) / step,
        [&](std::size_t k) { task(k * step, std::min(count, (k + 1) * step)); });
  }

 private:
  void hire(std::size_t wanted);
  void work();
  bool wait_for_task();
  bool run_one();
  void fail();

  int threads_;
  StopPoller stop_;
  std::vector<std::thread> workers_;
  const std::function<void(std::size_t)>* task_ = nullptr;
  std::size_t count_ = 0;
  std::exception_ptr error_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<std::size_t> unclaimed_{0}, unfinished_{0};
  std::atomic<int> sleepers_{0};
  std::atomic<bool> failed_{false}, closing_{false};
};

// A shorter task is not worth handing to another thread.
constexpr double least_task_cycles = 4e4;

inline std::size_t items_per_task(double cycles_per_item, double task_cycles = least_task_cycles) {
  return std::size_t(task_cycles / std::max(cycles_per_item, 1.0)) + 1;
}

}  // namespace pu_svm
