#pragma once

#include "cli/console/report.h"
#include "db/load/load_report.h"
#include "table/losses.h"

namespace tablehaul {

// Each adds to the JSON summary, and returns the same as lines for people. Those are shown even under
// --quiet.

std::vector<std::string> summarise_losses(const Losses& losses, std::string_view noun, Json& outcome);
std::vector<std::string> summarise_counts(const Losses& losses, Json& outcome);
std::vector<std::string> summarise_changes(const loading::LoadReport& report, Json& outcome);

}  // namespace tablehaul
