#pragma once

#include <stop_token>

#include "pipeline/destination.h"
#include "pipeline/memory_budget.h"
#include "pipeline/source.h"

namespace tablehaul {

// Plans, streams each unit through the ring, and commits. Returns the plan that it ran.
Plan run_copy(Source& source, Destination& destination, const MemoryBudget& budget, Tally& tally,
              const std::stop_token& stop);

}  // namespace tablehaul
