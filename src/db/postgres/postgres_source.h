#pragma once

#include "db/postgres/settings.h"
#include "db/selection.h"
#include "net/steps.h"
#include "pipeline/source.h"

namespace tablehaul::postgres {

// A table is read by binary COPY. A query is sent as it is, so its rows come as text.
std::unique_ptr<Source> make_source(Settings settings, Selection selection, StepReport report = ignore_steps);

}  // namespace tablehaul::postgres
