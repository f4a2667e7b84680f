#include "base/thread_pool.hpp"

#include <chrono>
#include <system_error>
#include <utility>

namespace pu_svm {

ThreadPool::~ThreadPool() {
  {
    std::lock_guard<std::mutex> lock(mutex_);
    closing_ = true;
  }
  wake_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::run(std::size_t count, const std::function<void(std::size_t)>& task) {
  // Starting a thread takes as long as a few tasks do.
  if (count >= 8) hire(std::min(count, std::size_t(threads_)) - 1);
  if (count < 2 || workers_.empty()) {
    for (std::size_t k = 0; k < count; ++k) {
      poll();
      task(k);
    }
    return;
  }
  task_ = &task;
  count_ = count;
  unfinished_ = count;
  unclaimed_ = count;
  if (sleepers_ > 0) {
    std::lock_guard<std::mutex> lock(mutex_);
    wake_.notify_all();
  }
  while (unfinished_ > 0) {
    if (!run_one()) std::this_thread::yield();
    try {
      if (!failed_) poll();
    } catch (...) {
      fail();
    }
  }
  if (failed_.exchange(false)) std::rethrow_exception(std::exchange(error_, nullptr));
}

void ThreadPool::hire(std::size_t wanted) {
  try {
    while (workers_.size() < wanted) workers_.emplace_back([this] { work(); });
  } catch (const std::system_error&) {
    threads_ = int(workers_.size()) + 1;  // the system has no more: the answer is the same
  }
}

void ThreadPool::work() {
  while (wait_for_task()) run_one();
}

bool ThreadPool::wait_for_task() {
  // The gaps between a solver's parallel steps are shorter than a wake-up, so spin first.
  const auto patience = std::chrono::steady_clock::now() + std::chrono::milliseconds(2);
  const auto ready = [this] { return unclaimed_ > 0 || closing_; };
  while (!ready()) {
    if (std::chrono::steady_clock::now() < patience) {
      std::this_thread::yield();
      continue;
    }
    std::unique_lock<std::mutex> lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, ready);
    --sleepers_;
  }
  return !closing_;
}

bool ThreadPool::run_one() {
  std::size_t left = unclaimed_;
  do {
    if (left == 0) return false;
  } while (!unclaimed_.compare_exchange_weak(left, left - 1));
  try {
    if (!failed_) (*task_)(count_ - left);
  } catch (...) {
    fail();
  }
  --unfinished_;
  return true;
}

void ThreadPool::fail() {
  std::lock_guard<std::mutex> lock(mutex_);
  if (!failed_.exchange(true)) error_ = std::current_exception();
}

}  // namespace pu_svm
