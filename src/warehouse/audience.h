#pragma once

#include "dataset/audience.h"
#include "warehouse/microsoft/load_script.h"

namespace tablehaul::warehouse {

std::shared_ptr<const Audience> make_audience(Target target, Placement place);

// Writes nothing: it only takes rows past `audience`, and describes them in `table`, whose dialect is set.
std::unique_ptr<Destination> make_survey_destination(const Audience& audience, Manifest& table);

}  // namespace tablehaul::warehouse
