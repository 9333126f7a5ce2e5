#pragma once

#include "db/load/load_report.h"
#include "db/load/session.h"

namespace tablehaul::loading {

struct Load {
  std::string database;  // without secrets
  Connect connect;
  LoadOptions options;
  // If the source is a database: how to ask it about itself, and the table that is read, if one is.
  Connect connect_to_source;
  std::optional<TableName> source_table;
  bool is_dry = false;

  // A load in units takes many runs, which meet in `options.shared_stage`. The first and last have no rows.
  enum class Step : uint8_t { whole, make_stage, fill_stage, publish_stage };
  Step step = Step::whole;
  uint64_t staged_rows = 0;                     // to publish
  std::function<void(Session&)> before_commit;  // inside the transaction
};

// The columns' types depend on the rows, so units cannot share a stage.
class StageCannotBeShared : public Error {
 public:
  using Error::Error;
};

// Tables as a destination, in every mode and for every database. All tables of a run commit together.
//
// Over one connection the whole load is one transaction. Over several, the rows land in stages that are
// committed as they fill, and one transaction publishes them.
std::unique_ptr<Destination> make_load_destination(const Load& load, LoadReport& report);

}  // namespace tablehaul::loading
