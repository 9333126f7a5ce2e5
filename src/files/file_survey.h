#pragma once

#include "files/column_plan.h"
#include "files/file_queue.h"

namespace tablehaul {

// Each adds what rows show, new fields included, to the plan's surveys.

// From the first rows of a file, which stay unread.
void survey_sample(const std::shared_ptr<OpenFile>& file, ColumnPlan& plan);

// From every row, on all threads.
void survey_all(FileQueue& files, ColumnPlan& plan, const MemoryBudget& budget, const std::stop_source& stop);

}  // namespace tablehaul
