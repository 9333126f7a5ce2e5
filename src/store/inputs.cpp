#include "store/inputs.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <future>

#include "base/error.h"
#include "base/quantity.h"
#include "net/waiter.h"

namespace tablehaul {
namespace {

class ObjectInput final : public Input {
 public:
  ObjectInput(std::shared_ptr<Store> store, ObjectInfo object, size_t read_ahead, std::stop_token stop)
      : store_(std::move(store)),
        object_(std::move(object)),
        read_ahead_(read_ahead),
        stop_(std::move(stop)) {}

 private:
  size_t produce(std::span<char> into) override {
    throw_if_stopped(stop_);
    if (store_->is_remote()) return produce_from_ranges(into);
    into = into.first(std::min<uint64_t>(into.size(), object_.size - requested_));
    if (!into.empty()) store_->read(object_, requested_, into, stop_);
    requested_ += into.size();
    return into.size();
  }

  size_t produce_from_ranges(std::span<char> into) {
    if (delivered_ == current_.size()) {
      // The first range comes alone, since many files are opened only to see their columns.
      constexpr size_t kRange = 4 * kMiB;
      const size_t most = requested_ == 0 ? 1 : std::clamp<size_t>(read_ahead_ / kRange, 1, 8);
      while (ranges_.size() < most && requested_ < object_.size) request(requested_ == 0 ? 2 * kMiB : kRange);
      if (ranges_.empty()) return 0;
      current_ = ranges_.front().get();
      ranges_.pop_front();
      delivered_ = 0;
    }
    const size_t count = current_.view().copy(into.data(), into.size(), delivered_);
    delivered_ += count;
    return count;
  }

  void request(size_t size) {
    size = std::min<uint64_t>(size, object_.size - requested_);
    ranges_.push_back(std::async(std::launch::async, [this, offset = requested_, size] {
      Buffer range;
      store_->read(object_, offset, {range.reset(size), size}, stop_);
      return range;
    }));
    requested_ += size;
  }

  std::shared_ptr<Store> store_;
  ObjectInfo object_;
  size_t read_ahead_;
  std::stop_token stop_;
  uint64_t requested_ = 0;
  Buffer current_;
  size_t delivered_ = 0;
  std::deque<std::future<Buffer>> ranges_;
};

class StreamInput final : public Input {
 public:
  // Opening without blocking lets Ctrl-C end the wait for a pipe's writer, which `produce` does instead.
  StreamInput(const std::string& path, const std::stop_token& stop)
      : path_(path),
        stream_(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                            : ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
    if (!stream_) throw system_error("cannot read " + path, errno);
    ::fcntl(stream_.get(), F_SETPIPE_SZ, static_cast<int>(kMiB));
    waiter_.obey(stop);
  }

 private:
  size_t produce(std::span<char> into) override {
    while (true) {
      waiter_.wait(stream_.get(), POLLIN, kNoDeadline);
      const ssize_t count = ::read(stream_.get(), into.data(), into.size());
      if (count >= 0) return static_cast<size_t>(count);
      if (errno != EAGAIN && errno != EINTR) throw system_error("cannot read " + path_, errno);
    }
  }

  std::string path_;
  Descriptor stream_;
  Waiter waiter_;
};

}  // namespace

std::unique_ptr<Input> open_object(std::shared_ptr<Store> store, ObjectInfo object, size_t read_ahead,
                                   std::stop_token stop) {
  return std::make_unique<ObjectInput>(std::move(store), std::move(object), read_ahead, std::move(stop));
}

std::unique_ptr<Input> open_stream(const std::string& path, const std::stop_token& stop) {
  return std::make_unique<StreamInput>(path, stop);
}

}  // namespace tablehaul
