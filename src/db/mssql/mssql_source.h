#pragma once

#include "db/mssql/settings.h"
#include "db/selection.h"
#include "net/steps.h"
#include "pipeline/source.h"

namespace tablehaul::mssql {

std::unique_ptr<Source> make_source(Settings settings, Selection selection, StepReport report = ignore_steps);

}  // namespace tablehaul::mssql
