#pragma once

#include <stop_token>

#include "pipeline/destination.h"
#include "pipeline/memory_budget.h"
#include "pipeline/record_rules.h"
#include "pipeline/rejects.h"
#include "pipeline/source.h"

namespace tablehaul {

struct CopyJob {
  Source& source;
  // Called again if the copy has to start over with a wider schema.
  std::function<std::unique_ptr<Destination>()> make_destination;
  Rejects& rejects;
  const RecordRules& rules;
  bool replaces;
  MemoryBudget budget;
  RowWindow window;
  bool commits_as_it_goes = false;  // so that it cannot start over
  bool wants_row_count = false;     // to make even parts
  std::function<void(const Plan&)> on_plan;
};

// Plans, streams each unit through the ring, and commits. Returns the plan that it ran.
Plan run_copy(const CopyJob& job, Tally& tally, const std::stop_token& stop);

// For a dry run: plans, and checks the destination. With `opens_source`, it also takes a destination that
// only records its statements through a copy of no rows.
Plan rehearse_copy(const CopyJob& job, bool opens_source, const std::stop_token& stop);

}  // namespace tablehaul
