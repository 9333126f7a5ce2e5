#include "cli/console/signals.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <thread>

namespace tablehaul {

std::stop_token handle_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  struct sigaction on_hang_up{};
  ::sigaction(SIGHUP, nullptr, &on_hang_up);
  if (on_hang_up.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);  // unless under nohup
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  const std::stop_source source;
  std::thread([signals, source]() mutable {
    int received = 0;
    ::sigwait(&signals, &received);
    source.request_stop();
    // `timeout` and some shells send one signal twice, so only a later one means impatience.
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    const timespec now{};
    while (::sigtimedwait(&signals, nullptr, &now) > 0) {
    }
    const timespec patience{.tv_sec = 10, .tv_nsec = 0};
    ::sigtimedwait(&signals, nullptr, &patience);
    std::fputs(
        "tablehaul: error: interrupted before it could clean up\n  The next run removes what is left.\n",
        stderr);
    ::_exit(1);
  }).detach();
  return source.get_token();
}

}  // namespace tablehaul
