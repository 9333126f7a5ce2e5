#pragma once

#include <poll.h>

#include <chrono>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>

#include "base/handle.h"

namespace tablehaul {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

inline constexpr Deadline kNoDeadline = Deadline::max();

// Zero means no deadline.
inline Deadline deadline_after(Clock::duration time) {
  return time == Clock::duration::zero() ? kNoDeadline : Clock::now() + time;
}

// Waits for file descriptors in a way that a stop token can interrupt.
class Waiter {
 public:
  Waiter();

  // Replaces the token to obey. An empty one lets a stopped run say goodbye to its server.
  void obey(const std::stop_token& stop);

  // Returns false at the deadline, and throws when stopped.
  bool wait(std::span<pollfd> descriptors, Deadline deadline);
  bool wait(int descriptor, short events, Deadline deadline);

 private:
  Descriptor wake_;
  std::stop_token stop_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

}  // namespace tablehaul
