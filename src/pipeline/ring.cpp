#include "pipeline/ring.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <ctime>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/buffer.h"
#include "base/error.h"

namespace tablehaul {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Grows only while the calling thread is off the processor.
Clock::duration time_asleep() {
  timespec used{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return Clock::now().time_since_epoch() - used.tv_sec * 1s - used.tv_nsec * 1ns;
}

class Ring {
 public:
  Ring(const MemoryBudget& budget, const LaneFactory& make_lane, std::stop_source stop)
      : budget_(budget),
        make_lane_(make_lane),
        stop_(std::move(stop)),
        finished_(budget.lanes()),
        idle_(budget.lanes()) {}

  void run() {
    {
      std::vector<std::jthread> threads;
      for (size_t index = 1; index < budget_.lanes(); ++index)
        threads.emplace_back([this, index] { run_worker(/*is_spare=*/index >= budget_.threads); });
      run_worker(/*is_spare=*/false);
    }
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  // A chunk on its way.
  struct Trip {
    std::unique_ptr<Lane> lane;
    uint64_t sequence = 0;
    size_t size = 0;
    std::exception_ptr failure;  // held back until this chunk's turn to write
  };

  void run_worker(bool is_spare) {
    try {
      while (std::unique_ptr<Lane> lane = take_lane(is_spare)) {
        const Clock::time_point start = Clock::now();
        Trip trip{.lane = std::move(lane)};
        if (!read(trip)) break;
        work(trip);
        write_in_order(std::move(trip));
        drop_idle_lanes_if_short_of_memory();
        if (is_spare) add_spare_time(start - Clock::now());
      }
      const std::scoped_lock lock(mutex_);
      is_winding_up_ = true;
      lane_freed_.notify_all();
      spare_wanted_.notify_all();
    } catch (...) {
      {
        const std::scoped_lock lock(mutex_);
        if (!failure_) failure_ = std::current_exception();
      }
      stop_.request_stop();
    }
  }

  // The lane that was used last, whose buffers may still be in the cache. None at the end.
  std::unique_ptr<Lane> take_lane(bool is_spare) {
    std::unique_lock lock(mutex_);
    if (is_spare) wait(lock, spare_wanted_, [&] { return is_winding_up_ || spare_time_ > 0s; });
    wait(lock, lane_freed_, [&] { return is_winding_up_ || !idle_.empty(); });
    if (is_winding_up_) return nullptr;
    std::unique_ptr<Lane> lane = std::move(idle_.back());
    idle_.pop_back();
    lock.unlock();
    return lane ? std::move(lane) : make_lane_();
  }

  // Returns false at the end.
  bool read(Trip& trip) {
    const std::scoped_lock reading(read_mutex_);
    if (ended_) return false;
    throw_if_stopped(stop_.get_token());
    trip.sequence = next_to_read_++;
    ended_ = true;
    const Clock::duration asleep = time_asleep();
    try {
      const std::optional<size_t> size = trip.lane->read();
      if (!size) return false;
      trip.size = *size;
      ended_ = false;
    } catch (...) {
      trip.failure = std::current_exception();
    }
    add_spare_time(time_asleep() - asleep);
    // Large chunks go through fewer at a time, and nothing more is read meanwhile.
    std::unique_lock lock(mutex_);
    wait(lock, room_, [&] { return in_flight_ == 0 || in_flight_ + trip.size <= budget_.chunks(); });
    in_flight_ += trip.size;
    return true;
  }

  static void work(Trip& trip) {
    try {
      if (!trip.failure) trip.lane->work();
    } catch (...) {
      trip.failure = std::current_exception();
    }
  }

  // A chunk that is early is left for the worker that writes the one before it.
  void write_in_order(Trip trip) {
    std::unique_lock lock(mutex_);
    Trip& place = place_of(trip.sequence);
    place = std::move(trip);
    while (place_of(next_to_write_).lane) {
      Trip next = std::exchange(place_of(next_to_write_), {});
      lock.unlock();
      write(next);
      lock.lock();
      in_flight_ -= next.size;
      ++next_to_write_;
      idle_.push_back(std::move(next.lane));
      lane_freed_.notify_one();
      room_.notify_one();
    }
  }

  void write(const Trip& trip) {
    throw_if_stopped(stop_.get_token());
    if (trip.failure) std::rethrow_exception(trip.failure);
    const Clock::duration asleep = time_asleep();
    trip.lane->write();
    add_spare_time(time_asleep() - asleep);
  }

  // Buffers keep the size of the largest value that they have held, so let them go when it matters.
  void drop_idle_lanes_if_short_of_memory() {
    if (Buffer::heap_in_use() <= budget_.heap() / 3 * 2) return;
    std::vector<std::unique_ptr<Lane>> dropped;  // freed after the lock
    const std::scoped_lock lock(mutex_);
    dropped.resize(idle_.size());
    dropped.swap(idle_);
  }

  // The spare worker gets the time that others have slept in reading and writing, and no more: a worker
  // that has to share a core holds up those behind it.
  void add_spare_time(Clock::duration time) {
    constexpr Clock::duration kMostSaved = 100ms;
    const std::scoped_lock lock(mutex_);
    spare_time_ = std::clamp(spare_time_ + time, -kMostSaved, kMostSaved);
    if (spare_time_ > 0s) spare_wanted_.notify_one();
  }

  Trip& place_of(uint64_t sequence) { return finished_[sequence % finished_.size()]; }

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

  std::mutex mutex_;                         // guards the rest
  std::vector<Trip> finished_;               // by their sequence, until they are written
  std::vector<std::unique_ptr<Lane>> idle_;  // null for one that is made when it is needed
  uint64_t next_to_write_ = 0;
  size_t in_flight_ = 0;
  Clock::duration spare_time_ = -2ms;  // a chance delay does not call for another lane's memory
  bool is_winding_up_ = false;
  std::exception_ptr failure_;
  std::condition_variable_any lane_freed_;
  std::condition_variable_any spare_wanted_;
  std::condition_variable_any room_;
};

}  // namespace

void run_ring(const MemoryBudget& budget, const LaneFactory& make_lane, std::stop_source stop) {
  Ring(budget, make_lane, std::move(stop)).run();
}

}  // namespace tablehaul
