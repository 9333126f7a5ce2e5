#include "job/retries.h"

#include <fmt/format.h>

#include "base/quantity.h"
#include "base/system.h"

namespace tablehaul {
namespace {

using namespace std::chrono_literals;

// About a minute in all.
constexpr int kRetries = 8;
constexpr auto kFirstPause = 250ms;

}  // namespace

void with_retries(const std::function<void()>& action, const Note& note, const std::stop_token& stop) {
  for (int retry = 0;; ++retry) {
    try {
      action();
      return;
    } catch (const Error& failure) {
      if (!failure.retry_may_help() || retry == kRetries || stop.stop_requested()) throw;
      const auto pause = kFirstPause * (1 << retry);
      note(fmt::format("trying again in {}: {}", format_duration(pause), failure.what()));
      sleep_for(pause, stop);
      throw_if_stopped(stop);
    }
  }
}

}  // namespace tablehaul
