#pragma once

#include <semaphore>

#include "pipeline/memory_budget.h"

namespace tablehaul {

// The one limit on units at once, and so on connections and memory.
class Slots {
 public:
  static constexpr size_t kLeastMemory = 64'000'000;

  // There are fewer than `wanted` if the budget cannot hold so many.
  Slots(unsigned wanted, const MemoryBudget& budget)
      : count_(static_cast<unsigned>(std::clamp<size_t>(budget.total / kLeastMemory, 1, wanted))),
        // Two threads let a unit read while it writes.
        share_{.total = budget.total / count_,
               .threads = std::min(budget.threads, std::max(2U, budget.threads / count_))},
        free_(count_) {}

  unsigned count() const { return count_; }
  const MemoryBudget& share() const { return share_; }

  void lock() { free_.acquire(); }
  void unlock() { free_.release(); }

 private:
  unsigned count_;
  MemoryBudget share_;
  std::counting_semaphore<> free_;
};

}  // namespace tablehaul
