#pragma once

#include <optional>
#include <string>

#include "net/steps.h"
#include "net/stream.h"
#include "net/waiter.h"

namespace tablehaul {

// A silent peer is probed after this long, and given up after three times as long.
inline constexpr std::chrono::seconds kKeepAlive{30};

// A TCP connection with keep-alive.
class Socket final : public Stream {
 public:
  // Tries all addresses of `host` at once, as listeners that span subnets need, and keeps the first to
  // answer.
  Socket(const std::string& host, uint16_t port, Deadline deadline, const std::stop_token& stop,
         const StepReport& report);

  size_t read(std::span<char> into) override;
  void write(std::string_view bytes) override;

  // Whether a read would return at once.
  bool has_input() { return waiter_.wait(socket_.get(), POLLIN, Clock::now()); }

  // A wait fails at `deadline`, or after `silence` with no progress (zero for never).
  void limit_waits(Deadline deadline, Clock::duration silence);
  void obey(const std::stop_token& stop) { waiter_.obey(stop); }

 private:
  void wait_or_fail(short events);

  std::string peer_;
  Waiter waiter_;
  Descriptor socket_;
  Deadline deadline_;
  Clock::duration silence_{};
};

// Sends a UDP datagram, again every second, and returns the first answer.
std::optional<std::string> ask_by_datagram(const std::string& host, uint16_t port, std::string_view question,
                                           Deadline deadline, const std::stop_token& stop);

struct HostAndPort {
  std::string host;
  std::optional<uint16_t> port;
};

// Splits "host", "host:port", "host,port" or "[::1]:port".
HostAndPort split_host_and_port(std::string_view address);

}  // namespace tablehaul
