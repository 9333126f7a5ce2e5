#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

namespace tablehaul {

// An environment variable; empty counts as unset.
std::optional<std::string> environment(const char* name);

// The cores that this process may run on.
unsigned usable_cores();

// Sixteen hex digits that no other run shares. Later ones sort after earlier ones.
std::string unique_id();

// A stop of its own for one piece of work, which also fires when `parent` does.
class ChildStop {
 public:
  explicit ChildStop(const std::stop_token& parent) : forward_(parent, Forward{source}) {}

  std::stop_source source;

 private:
  struct Forward {
    std::stop_source target;
    void operator()() { target.request_stop(); }
  };

  std::stop_callback<Forward> forward_;
};

// Adds the nanoseconds of its life to a total.
class Stopwatch {
 public:
  explicit Stopwatch(std::atomic<uint64_t>& total) : total_(total) {}
  ~Stopwatch() {
    total_ +=
        static_cast<uint64_t>(std::chrono::nanoseconds(std::chrono::steady_clock::now() - start_).count());
  }

 private:
  std::atomic<uint64_t>& total_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// Since 1970, so that machines can compare them.
inline double seconds_now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

// Calls `action` for each index below `count`, in order, on up to `threads` threads. Throws the first
// failure, once all have ended.
void for_each_at_once(size_t count, size_t threads, const std::function<void(size_t)>& action);

// Returns false if `stop` fires first.
bool sleep_for(std::chrono::milliseconds duration, const std::stop_token& stop);

}  // namespace tablehaul
