#include "net/waiter.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "base/error.h"

namespace tablehaul {

Waiter::Waiter() : wake_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!wake_) throw system_error("cannot create an event", errno);
}

void Waiter::obey(const std::stop_token& stop) {
  on_stop_.reset();
  eventfd_t earlier = 0;
  ::eventfd_read(wake_.get(), &earlier);
  stop_ = stop;
  on_stop_.emplace(stop_, [this] { ::eventfd_write(wake_.get(), 1); });
}

bool Waiter::wait(std::span<pollfd> descriptors, Deadline deadline) {
  std::vector<pollfd> all(descriptors.begin(), descriptors.end());
  all.push_back({.fd = wake_.get(), .events = POLLIN, .revents = 0});
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    const int ready =
        ::poll(all.data(), all.size(), static_cast<int>(std::clamp<int64_t>(left, 0, 3'600'000)));
    if (ready < 0 && errno != EINTR) throw system_error("cannot wait for the network", errno);
    throw_if_stopped(stop_);
    if (ready > 0) break;
    if (Clock::now() >= deadline) return false;
  }
  std::copy_n(all.begin(), descriptors.size(), descriptors.begin());
  return true;
}

bool Waiter::wait(int descriptor, short events, Deadline deadline) {
  pollfd one{.fd = descriptor, .events = events, .revents = 0};
  return wait({&one, 1}, deadline);
}

}  // namespace tablehaul
