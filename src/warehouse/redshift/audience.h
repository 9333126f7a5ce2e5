#pragma once

#include "dataset/audience.h"
#include "warehouse/placement.h"
#include "warehouse/redshift/copy_options.h"

namespace tablehaul::redshift {

// What the user has said of the cluster and its COPY.
struct Settings {
  CopySettings copy;
  std::optional<uint64_t> slices;
};

// Refuses options that contradict the files, or that would hide a fault in them.
std::shared_ptr<const Audience> make_audience(warehouse::Placement place, Settings settings);

// `table` has a profile.
std::string definition_of(const Manifest& table);
CopyStatement copy_for(const warehouse::Placement& place, const CopySettings& settings,
                       const Manifest& table);

}  // namespace tablehaul::redshift
