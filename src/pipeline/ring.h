#pragma once

// The ordered ring. Each lane is a thread with its own reusable buffers, and repeats three steps:
//
//   lane 1   read 0 | work 0 ........ | write 0 | read 3 | work 3 ...
//   lane 2          | read 1 | work 1 ......... | write 1 | read 4 ...
//   lane 3                   | read 2 | work 2 ........... | write 2 ...
//
// One lane reads at a time, and lanes write in the order in which they read. So rows keep their order, a
// slow destination holds the source back, and a chunk stays in one core's cache from start to end.

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

#include "pipeline/memory_budget.h"

namespace tablehaul {

class Lane {
 public:
  virtual ~Lane() = default;

  // Serial. Returns the size of the chunk that it read, or nothing at the end.
  virtual std::optional<size_t> read() = 0;
  // Parallel.
  virtual void work() = 0;
  // Serial, in the order of reading.
  virtual void write() = 0;
};

using LaneFactory = std::function<std::unique_ptr<Lane>()>;

// Runs until the end of the input. Throws the failure of the earliest chunk, whatever the timing, after
// firing `stop` to wake lanes that wait for input. Firing `stop` from outside ends the run with an error.
void run_ring(const MemoryBudget& budget, const LaneFactory& make_lane, std::stop_source stop);

}  // namespace tablehaul
