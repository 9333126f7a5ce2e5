#include "pipeline/ring.h"

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/buffer.h"
#include "base/error.h"

namespace tablehaul {
namespace {

class Ring {
 public:
  Ring(const MemoryBudget& budget, const LaneFactory& make_lane, std::stop_source stop)
      : budget_(budget), make_lane_(make_lane), stop_(std::move(stop)), turns_(budget.lanes()) {}

  void run() {
    {
      std::vector<std::jthread> threads;
      for (size_t lane = 1; lane < budget_.lanes(); ++lane) threads.emplace_back([this] { run_lane(); });
      run_lane();
    }
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  struct Ticket {
    uint64_t sequence = 0;
    size_t size = 0;
    std::exception_ptr failure;  // held back until this chunk's turn to write
  };

  void run_lane() {
    try {
      std::unique_ptr<Lane> lane = make_lane_();
      while (std::optional<Ticket> ticket = read(*lane)) {
        work(*lane, *ticket);
        write(*lane, *ticket);
        // Buffers keep the size of the largest value that they have held, so let them go when it matters.
        if (Buffer::heap_in_use() > budget_.heap() / 3 * 2) lane = make_lane_();
      }
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
    if (has_failed()) stop_.request_stop();
  }

  bool has_failed() {
    const std::scoped_lock lock(mutex_);
    return failure_ != nullptr;
  }

  std::optional<Ticket> read(Lane& lane) {
    const std::scoped_lock reading(read_mutex_);
    if (ended_) return std::nullopt;
    throw_if_stopped(stop_.get_token());
    Ticket ticket{.sequence = next_to_read_++, .size = 0, .failure = nullptr};
    ended_ = true;
    try {
      const std::optional<size_t> size = lane.read();
      if (!size) return std::nullopt;
      ticket.size = *size;
      ended_ = false;
    } catch (...) {
      ticket.failure = std::current_exception();
    }
    // Large chunks go through fewer at a time, and nothing more is read meanwhile.
    std::unique_lock lock(mutex_);
    wait(lock, room_, [&] { return in_flight_ == 0 || in_flight_ + ticket.size <= budget_.chunks(); });
    in_flight_ += ticket.size;
    return ticket;
  }

  static void work(Lane& lane, Ticket& ticket) {
    try {
      if (!ticket.failure) lane.work();
    } catch (...) {
      ticket.failure = std::current_exception();
    }
  }

  void write(Lane& lane, const Ticket& ticket) {
    std::unique_lock lock(mutex_);
    wait(lock, turn_of(ticket.sequence), [&] { return next_to_write_ == ticket.sequence; });
    lock.unlock();
    if (ticket.failure) std::rethrow_exception(ticket.failure);
    lane.write();
    lock.lock();
    in_flight_ -= ticket.size;
    ++next_to_write_;
    lock.unlock();
    turn_of(ticket.sequence + 1).notify_all();
    room_.notify_all();
  }

  // A signal for each place in the ring, so that a write wakes only the lane that is next.
  std::condition_variable_any& turn_of(uint64_t sequence) { return turns_[sequence % turns_.size()]; }

  void wait(std::unique_lock<std::mutex>& lock, std::condition_variable_any& signal, auto ready) {
    signal.wait(lock, stop_.get_token(), ready);
    throw_if_stopped(stop_.get_token());
  }

  const MemoryBudget& budget_;
  const LaneFactory& make_lane_;
  std::stop_source stop_;

  std::mutex read_mutex_;  // guards the next two
  uint64_t next_to_read_ = 0;
  bool ended_ = false;

  std::mutex mutex_;  // guards the rest
  std::vector<std::condition_variable_any> turns_;
  std::condition_variable_any room_;
  uint64_t next_to_write_ = 0;
  size_t in_flight_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

void run_ring(const MemoryBudget& budget, const LaneFactory& make_lane, std::stop_source stop) {
  Ring(budget, make_lane, std::move(stop)).run();
}

}  // namespace tablehaul
