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
};

// Tables as a destination, in every mode and for every database. All tables of a run commit together.
//
// Over one connection the whole load is one transaction. Over several, the rows land in stages that are
// committed as they fill, and one transaction publishes them.
std::unique_ptr<Destination> make_load_destination(const Load& load, LoadReport& report);

}  // namespace tablehaul::loading
