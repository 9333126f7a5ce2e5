#pragma once

#include <unistd.h>

#include <memory>
#include <utility>

namespace tablehaul {

// Owns a file descriptor; negative means none.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (fd_ >= 0) ::close(fd_);
  }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

template <auto kFree>
struct CallToFree {
  void operator()(auto* pointer) const { kFree(pointer); }
};

// Owns an object of a C library: Handle<SSL, SSL_free>.
template <class T, auto kFree>
using Handle = std::unique_ptr<T, CallToFree<kFree>>;

}  // namespace tablehaul
