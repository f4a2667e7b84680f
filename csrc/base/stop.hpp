#pragma once

#include <chrono>
#include <exception>

namespace pu_svm {

struct Interrupted : std::exception {
  const char* what() const noexcept override { return "interrupted"; }
};

// Asks the caller whether to give up. Only the calling thread asks, so the answer can come from
// an interpreter's signal handlers.
struct StopCheck {
  bool (*requested)(void* context) = nullptr;
  void* context = nullptr;
};

// Spaces the questions out, since an answer may have to wait for a lock.
class StopPoller {
 public:
  explicit StopPoller(StopCheck check) : check_(check), due_(Clock::now() + period) {}

  void poll() {
    if (!check_.requested || Clock::now() < due_) return;
    if (check_.requested(check_.context)) throw Interrupted();
    due_ = Clock::now() + period;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds period{50};
  StopCheck check_;
  Clock::time_point due_;
};

}  // namespace pu_svm
