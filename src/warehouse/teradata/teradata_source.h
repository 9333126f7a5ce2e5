#pragma once

#include "db/selection.h"
#include "files/input_options.h"
#include "warehouse/teradata/settings.h"

namespace tablehaul::teradata {

// Reads what FastExport or TPT writes, as it would read their file. `input` has the schema.
std::unique_ptr<Source> make_source(Settings settings, const Selection& selection, InputOptions input,
                                    Rejects& rejects);

}  // namespace tablehaul::teradata
