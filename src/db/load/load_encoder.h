#pragma once

#include "db/load/bulk_sender.h"
#include "db/load/table_planner.h"

namespace tablehaul::loading {

// One lane's share of a load. It encodes each column of a batch once for all the tables that agree on it, and
// then puts the rows together. If a table must be found, added to or widened, it waits for its turn.
std::unique_ptr<Encoder> make_load_encoder(TablePlanner& planner, BulkSender& sender, const Session& session,
                                           const LoadOptions& options, Tally& tally);

}  // namespace tablehaul::loading
