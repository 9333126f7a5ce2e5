#include "bytes/read_ahead.h"

#include <array>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "base/quantity.h"

namespace tablehaul {
namespace {

class ReadAhead final : public Input {
 public:
  explicit ReadAhead(std::unique_ptr<Input> input) : input_(std::move(input)) {}

 private:
  struct Slot {
    Buffer bytes;  // none at the end
    std::exception_ptr failure;
  };

  size_t produce(std::span<char> into) override {
    // Many files are small, or are opened only to see their columns.
    if (read_directly_ < kMiB) {
      const size_t count = input_->read_some(into);
      read_directly_ += count;
      return count;
    }
    if (!thread_.joinable())
      thread_ = std::jthread([this](const std::stop_token& stop) { fill_slots(stop); });
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return emptied_ < filled_; });
    lock.unlock();
    const Slot& slot = slots_.at(emptied_ % slots_.size());
    if (slot.failure) std::rethrow_exception(slot.failure);
    const size_t count = slot.bytes.view().copy(into.data(), into.size(), position_);
    position_ += count;
    if (count > 0 && position_ == slot.bytes.size()) {
      position_ = 0;
      advance(emptied_);
    }
    return count;
  }

  void fill_slots(const std::stop_token& stop) {
    constexpr size_t kSlotSize = 256 * kKiB;
    for (bool has_more = true; has_more && !stop.stop_requested(); advance(filled_)) {
      std::unique_lock lock(mutex_);
      if (!changed_.wait(lock, stop, [&] { return filled_ - emptied_ < slots_.size(); })) return;
      lock.unlock();
      Slot& slot = slots_.at(filled_ % slots_.size());
      try {
        slot.bytes.set_size(input_->read_some({slot.bytes.reset(kSlotSize), kSlotSize}));
      } catch (...) {
        slot.failure = std::current_exception();
      }
      has_more = !slot.failure && !slot.bytes.empty();
    }
  }

  void advance(uint64_t& count) {
    {
      const std::scoped_lock lock(mutex_);
      ++count;
    }
    changed_.notify_all();
  }

  std::unique_ptr<Input> input_;
  size_t read_directly_ = 0;
  std::array<Slot, 12> slots_;
  size_t position_ = 0;  // in the slot that is being emptied

  std::mutex mutex_;  // guards the next two, each of which has one writer
  uint64_t filled_ = 0;
  uint64_t emptied_ = 0;
  std::condition_variable_any changed_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Input> read_ahead(std::unique_ptr<Input> input) {
  return std::make_unique<ReadAhead>(std::move(input));
}

}  // namespace tablehaul
