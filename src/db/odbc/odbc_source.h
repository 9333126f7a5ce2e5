#pragma once

#include "db/odbc/connection.h"
#include "pipeline/source.h"

namespace tablehaul::odbc {

std::unique_ptr<Source> make_source(Settings settings, Selection selection, StepReport report);

}  // namespace tablehaul::odbc
