#pragma once

#include "pipeline/destination.h"
#include "table/profile.h"
#include "warehouse/target.h"

namespace tablehaul::warehouse {

// See Audience::watch.
std::unique_ptr<Writer> make_value_check(Target target, std::unique_ptr<Writer> writer, const Schema& schema,
                                         const Dialect& dialect, std::optional<TableProfile>& profile,
                                         Losses& losses);

}  // namespace tablehaul::warehouse
