#pragma once

#include "db/load/load_options.h"
#include "db/load/load_report.h"
#include "db/postgres/settings.h"
#include "store/store.h"
#include "warehouse/redshift/audience.h"

namespace tablehaul::redshift {

struct StagedLoad {
  postgres::Settings server;
  loading::LoadOptions options;  // of which the mode, key and names count
  Location stage;                // a folder of the run's own
  OutputOptions output;
  warehouse::Placement place;
  CopySettings copy;
  bool is_dry = false;
};

// Writes a dataset in the stage, loads it in one transaction, and removes it again.
std::unique_ptr<Destination> make_destination(const StagedLoad& load, loading::LoadReport& report);

}  // namespace tablehaul::redshift
