#pragma once

// The ordered ring. A lane is a set of reusable buffers. Each worker thread takes a free one, and carries a
// chunk through three steps in it:
//
//   worker 1   read 0 | work 0 ...................... | write 0 | write 1 | read 3 ...
//   worker 2          | read 1 | work 1 ... | read 2 | work 2 ............... | write 2 ...
//
// One worker reads at a time, and chunks are written in the order in which they were read. So rows keep their
// order, a slow destination holds the source back, and a chunk mostly stays in one core's cache. There is a
// worker for each of the budget's threads, and a spare that works only while others sleep on input or output.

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
  // Serial, in the order of reading, and perhaps on another thread.
  virtual void write() = 0;
};

using LaneFactory = std::function<std::unique_ptr<Lane>()>;

// Runs until the end of the input. Throws the failure of the earliest chunk, whatever the timing, after
// firing `stop` to wake workers that wait for input. Firing `stop` from outside ends the run with an error.
void run_ring(const MemoryBudget& budget, const LaneFactory& make_lane, std::stop_source stop);

}  // namespace tablehaul
