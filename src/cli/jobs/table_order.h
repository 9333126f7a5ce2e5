#pragma once

#include "cli/jobs/job_tables.h"

namespace tablehaul {

// Puts each after those that it refers to in its destination. A cycle is cut anywhere.
void order_by_foreign_keys(std::vector<JobTable>& tables, const std::stop_token& stop);

}  // namespace tablehaul
