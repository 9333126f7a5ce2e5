#pragma once

#include "db/load/session.h"
#include "format/records.h"
#include "job/table_plan.h"
#include "job/watermark.h"

namespace tablehaul {

// How the user wants a source cut up.
struct Splitting {
  size_t units = 1;
  std::string column;
  bool is_per_range = false;      // each range may see the source at another time
  bool must_outlive_run = false;  // other processes will read the units
  bool is_required = false;       // so that a source without a shared view is refused, and not read whole
  std::string watermark;
};

// The source of a copy that runs as a plan of units.
class Origin {
 public:
  virtual ~Origin() = default;

  // Before the rest. See Source::leave_text_to.
  virtual void leave_text_to(const TypesWanted& /*wanted*/) {}

  // Until this is called, the next three may go by one look at the source.
  virtual void look_again() {}

  // Sets the plan's `to`, given its `from`.
  virtual void find_watermark(TablePlan& plan) = 0;

  // Sets the plan's division, or returns why there can be only one unit.
  virtual std::optional<std::string> divide(TablePlan& plan) = 0;

  // A fingerprint of whatever the units depend on.
  virtual std::string state() = 0;

  // Once planning is over, and again once the units are read. It gives up what is no longer needed.
  virtual void release(bool /*keeps_view*/) {}

  // One unit's rows, or else none. Any thread may call it.
  virtual std::unique_ptr<Source> source_for(const TablePlan& plan, std::optional<size_t> unit,
                                             Rejects& rejects, Ties& ties) = 0;
};

// For a selection, or with none for the whole source.
using MakeSource = std::function<std::unique_ptr<Source>(const std::optional<Selection>&, Rejects&)>;

struct DatabaseOrigin {
  Selection selection;
  Splitting splitting;
  loading::Connect connect;  // null if it has no catalog
  MakeSource make_source;
  bool may_repeat_rows = false;
  std::string database;  // its server and name
  Note note;
};

std::unique_ptr<Origin> make_database_origin(DatabaseOrigin origin, std::stop_token stop);
std::unique_ptr<Origin> make_files_origin(MakeSource make_source, Splitting splitting, uint64_t most_rejects,
                                          std::stop_token stop);

// Changes if any file does. A TablePlan stores it with sizes, and a TableRecord without.
std::string fingerprint_of(std::span<const ObjectInfo> files, bool with_sizes);

}  // namespace tablehaul
