#pragma once

#include "files/column_plan.h"
#include "files/file_queue.h"
#include "pipeline/source.h"

namespace tablehaul {

struct ReadingState {
  bool is_settled;
  bool can_settle;
  uint64_t most_rejects;
};

// Reads the files' rows into the planned columns. A row that does not fit is a reject; but while the plan is
// not `is_settled`, one that more evidence might accommodate throws SchemaOutgrown.
std::unique_ptr<Reader> make_file_reader(std::unique_ptr<FileQueue> files, const ColumnPlan& plan,
                                         ReadingState state);

}  // namespace tablehaul
