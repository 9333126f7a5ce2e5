#pragma once

#include <stop_token>

#include "cli/jobs/job_file.h"

namespace tablehaul {

// Runs the statements under `when`, which is before or after, and under source-before or source-after.
void run_sql_hooks(const Settings& settings, const std::string& when, const Options& options,
                   const std::stop_token& stop);

// Whether there are any.
bool has_sql_hooks(const Settings& settings, const std::string& when);

}  // namespace tablehaul
