#pragma once

#include "dataset/manifest.h"
#include "warehouse/placement.h"
#include "warehouse/target.h"

namespace tablehaul::warehouse {

// T-SQL that creates the table, loads it, and checks what arrived. It holds no secret.
std::string load_script(Target target, const Placement& place, const Manifest& table);

}  // namespace tablehaul::warehouse
