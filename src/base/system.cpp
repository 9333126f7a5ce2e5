#include "base/system.h"

#include <fmt/format.h>
#include <sched.h>

#include <condition_variable>
#include <cstdlib>
#include <future>
#include <mutex>
#include <random>

namespace tablehaul {

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

unsigned usable_cores() {
  cpu_set_t cores;
  if (::sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  return static_cast<unsigned>(CPU_COUNT(&cores));
}

std::string unique_id() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const auto milliseconds = std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
  return fmt::format("{:011x}{:05x}", milliseconds, std::random_device()() & 0xFFFFF);
}

void for_each_at_once(size_t count, size_t threads, const std::function<void(size_t)>& action) {
  std::atomic<size_t> next{0};
  std::vector<std::future<void>> workers(std::min(count, threads));
  for (std::future<void>& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (size_t index = next++; index < count; index = next++) action(index);
    });
  }
  for (std::future<void>& worker : workers) worker.get();
}

bool sleep_for(std::chrono::milliseconds duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace tablehaul
