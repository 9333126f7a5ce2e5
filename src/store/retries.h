#pragma once

#include <atomic>
#include <chrono>
#include <optional>

#include "base/error.h"

namespace tablehaul {

// How long a store's requests are borne with.
struct Patience {
  std::optional<uint64_t> attempts;
  std::chrono::seconds silence{60};  // after which a request is tried again
};

// Decides for all requests to one store whether a failed one is tried again, and waits before it is.
class Retries {
 public:
  static constexpr uint64_t kUsualAttempts = 10;

  explicit Retries(uint64_t attempts) : attempts_(attempts) {}

  void note_answer() { has_answered_ = true; }

  // Returns when it is time for the next attempt, or throws `failure`. `attempt` counts from 1.
  void wait_or_throw(const Error& failure, int attempt, const std::stop_token& stop);

 private:
  uint64_t attempts_;
  std::atomic<bool> has_answered_{false};
  std::atomic<bool> has_given_up_{false};
};

}  // namespace tablehaul
