#include "net/socket.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>
#include <vector>

#include "base/text.h"

namespace tablehaul {
namespace {

using Addresses = Handle<addrinfo, freeaddrinfo>;

Addresses resolve(const std::string& host, uint16_t port, int socket_type) {
  addrinfo hints{};
  hints.ai_socktype = socket_type;
  addrinfo* found = nullptr;
  if (const int failure = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found);
      failure != 0) {
    throw Error(Cause::dns, fmt::format("cannot resolve the host name {}: {}", host, ::gai_strerror(failure)),
                "Check its spelling, and that this machine uses the right DNS or VPN.",
                failure == EAI_AGAIN ? Error::Retry::may_help : Error::Retry::never);
  }
  return Addresses(found);
}

std::string address_text(const addrinfo& address) {
  std::array<char, NI_MAXHOST> text{};
  ::getnameinfo(address.ai_addr, address.ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

// A non-blocking socket to each address that does not fail at once.
struct Attempts {
  explicit Attempts(const Addresses& addresses, short events) {
    for (const addrinfo* address = addresses.get(); address != nullptr; address = address->ai_next) {
      names.push_back(address_text(*address));
      Descriptor socket(::socket(address->ai_family, address->ai_socktype | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
      if (!socket ||
          (::connect(socket.get(), address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS)) {
        failure = errno;
        continue;
      }
      polls.push_back({.fd = socket.get(), .events = events, .revents = 0});
      sockets.push_back(std::move(socket));
    }
  }

  bool any_left() const {
    return std::ranges::any_of(polls, [](const pollfd& poll) { return poll.fd >= 0; });
  }

  std::vector<std::string> names;
  std::vector<Descriptor> sockets;
  std::vector<pollfd> polls;  // a failed one has a negative descriptor
  int failure = 0;
};

void set_option(int socket, int level, int name, int64_t value) {
  const auto number = static_cast<int>(value);
  ::setsockopt(socket, level, name, &number, sizeof number);
}

Error lost_connection(const std::string& peer, int error_number) {
  return {Cause::tcp,
          fmt::format("lost the connection to {}: {}", peer, std::generic_category().message(error_number)),
          "Check the server's log and the network, then run it again.", Error::Retry::may_help};
}

}  // namespace

Socket::Socket(const std::string& host, uint16_t port, Deadline deadline, const std::stop_token& stop,
               const StepReport& report)
    : peer_(fmt::format("{}:{}", host, port)), deadline_(deadline) {
  waiter_.obey(stop);
  Attempts attempts(resolve(host, port, SOCK_STREAM), POLLOUT);
  report(Cause::dns, fmt::format("{} is {}", host, fmt::join(attempts.names, ", ")));
  while (!socket_ && attempts.any_left()) {
    if (!waiter_.wait(attempts.polls, deadline)) {
      attempts.failure = ETIMEDOUT;
      break;
    }
    for (size_t i = 0; i < attempts.polls.size() && !socket_; ++i) {
      if (attempts.polls[i].revents == 0) continue;
      socklen_t size = sizeof attempts.failure;
      ::getsockopt(std::exchange(attempts.polls[i].fd, -1), SOL_SOCKET, SO_ERROR, &attempts.failure, &size);
      if (attempts.failure == 0) socket_ = std::move(attempts.sockets[i]);
    }
  }
  if (!socket_) {
    throw Error(
        Cause::tcp,
        fmt::format("cannot connect to {}: {}", peer_, std::generic_category().message(attempts.failure)),
        "Check the port, that the server listens on TCP, and any firewall between.", Error::Retry::may_help);
  }
  constexpr int kProbes = 6;
  set_option(socket_.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket_.get(), SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket_.get(), IPPROTO_TCP, TCP_KEEPIDLE, kKeepAlive.count());
  set_option(socket_.get(), IPPROTO_TCP, TCP_KEEPINTVL, 2 * kKeepAlive.count() / kProbes);
  set_option(socket_.get(), IPPROTO_TCP, TCP_KEEPCNT, kProbes);
  report(Cause::tcp, "connected to " + peer_);
}

void Socket::limit_waits(Deadline deadline, Clock::duration silence) {
  deadline_ = deadline;
  silence_ = silence;
}

void Socket::wait_or_fail(short events) {
  if (errno == EINTR) return;
  if (errno != EAGAIN) throw lost_connection(peer_, errno);
  if (!waiter_.wait(socket_.get(), events, std::min(deadline_, deadline_after(silence_)))) {
    throw Error(Cause::tcp, fmt::format("timed out waiting for {}", peer_),
                "Check that the server is the right one and is not blocked, or allow it more time.",
                Error::Retry::may_help);
  }
}

size_t Socket::read(std::span<char> into) {
  if (deadline_ != kNoDeadline && Clock::now() > deadline_) throw lost_connection(peer_, ETIMEDOUT);
  while (true) {
    const ssize_t count = ::recv(socket_.get(), into.data(), into.size(), 0);
    if (count >= 0) return static_cast<size_t>(count);
    wait_or_fail(POLLIN);
  }
}

void Socket::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count >= 0) {
      bytes.remove_prefix(static_cast<size_t>(count));
    } else {
      wait_or_fail(POLLOUT);
    }
  }
}

std::optional<std::string> ask_by_datagram(const std::string& host, uint16_t port, std::string_view question,
                                           Deadline deadline, const std::stop_token& stop) {
  Waiter waiter;
  waiter.obey(stop);
  Attempts attempts(resolve(host, port, SOCK_DGRAM), POLLIN);
  std::string answer(UINT16_MAX, '\0');
  while (attempts.any_left() && Clock::now() < deadline) {
    for (pollfd& poll : attempts.polls) {
      if (::send(poll.fd, question.data(), question.size(), 0) < 0) poll.fd = -1;
    }
    if (!waiter.wait(attempts.polls, std::min(deadline, deadline_after(std::chrono::seconds(1))))) continue;
    for (pollfd& poll : attempts.polls) {
      if (poll.revents == 0) continue;
      const ssize_t count = ::recv(std::exchange(poll.fd, -1), answer.data(), answer.size(), 0);
      if (count >= 0) return answer.substr(0, static_cast<size_t>(count));
    }
  }
  return std::nullopt;
}

HostAndPort split_host_and_port(std::string_view address) {
  size_t separator = address.find_last_of(",:]");
  const bool is_bare_ipv6 = !address.contains(']') && std::ranges::count(address, ':') > 1;
  if (separator != std::string_view::npos &&
      (address[separator] == ']' || (address[separator] == ':' && is_bare_ipv6))) {
    separator = std::string_view::npos;
  }
  std::string_view host = trim(address.substr(0, separator));
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (separator == std::string_view::npos) return {.host = std::string(host), .port = std::nullopt};
  const uint64_t port = parse_unsigned(trim(address.substr(separator + 1))).value_or(0);
  // The text is not shown: in a mistyped URL it may be part of the password.
  if (port == 0 || port > UINT16_MAX) throw Error(Cause::usage, "the port is not a number from 1 to 65535");
  return {.host = std::string(host), .port = static_cast<uint16_t>(port)};
}

}  // namespace tablehaul
