#include "store/stream_store.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/stat.h>

#include <cerrno>
#include <csignal>

#include "base/error.h"
#include "base/handle.h"
#include "base/quantity.h"

namespace tablehaul {
namespace {

// A pipe that we share with a shell must stay blocking, so only a signal can end a wait on it.
class InterruptOnStop {
 public:
  explicit InterruptOnStop(const std::stop_token& stop) : on_stop_(stop, Interrupt{pthread_self()}) {}

 private:
  struct Interrupt {
    pthread_t thread;

    void operator()() const {
      struct sigaction action{};
      action.sa_handler = [](int) {};
      ::sigaction(SIGURG, &action, nullptr);
      ::pthread_kill(thread, SIGURG);
    }
  };

  std::stop_callback<Interrupt> on_stop_;
};

bool is_standard_output(std::string_view key) { return key == "-" || key == "/dev/stdout"; }

class StreamUpload final : public Upload {
 public:
  StreamUpload(const std::string& key, std::string name, std::stop_token stop)
      : name_(std::move(name)), stop_(std::move(stop)) {
    const InterruptOnStop interruptible(stop_);  // opening a pipe waits for its reader
    stream_ = Descriptor(is_standard_output(key) ? ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                                 : ::open(key.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    throw_if_stopped(stop_);
    if (!stream_) throw system_error("cannot write to " + name_, errno);
    ::fcntl(stream_.get(), F_SETPIPE_SZ, static_cast<int>(kMiB));
  }

  void write(std::string_view bytes) override { write_fully(stream_.get(), bytes, name_, stop_); }
  void commit() override { stream_ = {}; }

 private:
  std::string name_;
  std::stop_token stop_;
  Descriptor stream_;
};

class StreamStore final : public Store {
 public:
  std::string url_of(std::string_view key) const override {
    return key == "-" ? "standard output" : std::string(key);
  }

  std::vector<ObjectInfo> list(const std::string& /*folder*/, const std::stop_token& /*stop*/,
                               Depth /*depth*/) override {
    return {};
  }

  std::optional<ObjectInfo> stat(const std::string& /*key*/, const std::stop_token& /*stop*/) override {
    return std::nullopt;
  }

  void read(const ObjectInfo& object, uint64_t /*offset*/, std::span<char> /*into*/,
            const std::stop_token& /*stop*/) override {
    throw Error(Cause::missing, url_of(object.key) + " cannot be read back");
  }

  std::unique_ptr<Upload> upload(const std::string& key, Precondition /*precondition*/,
                                 const std::stop_token& stop) override {
    return std::make_unique<StreamUpload>(key, url_of(key), stop);
  }

  void remove(std::span<const std::string> /*keys*/) override {}
};

}  // namespace

std::shared_ptr<Store> make_stream_store() { return std::make_shared<StreamStore>(); }

bool is_stream(const std::string& path) {
  if (is_standard_output(path) || path == "/dev/stderr" || path.starts_with("/dev/fd/")) return true;
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode));
}

void write_fully(int descriptor, std::string_view bytes, const std::string& name,
                 const std::stop_token& stop) {
  const InterruptOnStop interruptible(stop);
  while (!bytes.empty()) {
    throw_if_stopped(stop);
    const ssize_t count = ::write(descriptor, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = descriptor, .events = POLLOUT, .revents = 0};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      throw system_error("cannot write to " + name, errno);
    }
  }
}

}  // namespace tablehaul
