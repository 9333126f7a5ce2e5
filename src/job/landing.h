#pragma once

#include "dataset/output_options.h"
#include "db/load/load_destination.h"
#include "job/database_journal.h"
#include "job/table_plan.h"

namespace tablehaul {

inline constexpr const char* kPlanRecord = "plan";

// Records are named for their plan, so that those of a dead one never count.
inline std::string record_prefix(const TablePlan& plan) { return plan.id + "-unit-"; }
inline std::string record_name(const TablePlan& plan, size_t unit) {
  return record_prefix(plan) + std::to_string(unit);
}

using MakeDestination = std::function<std::unique_ptr<Destination>()>;

// The destination of a copy that runs as a plan of units. It holds the plan, and makes each unit's rows and
// record last together.
class Landing {
 public:
  // Takes a destination through a copy of the source's columns, with no rows.
  using Rehearse = std::function<void(const MakeDestination&)>;

  virtual ~Landing() = default;

  virtual std::string describe() const = 0;
  virtual Journal& journal() = 0;

  // Until this is called, `check`, `obstacle` and `state` may go by one look at the destination.
  virtual void look_again() {}

  // Of the rows that it holds. It has no column if there is none.
  virtual Watermark watermark() = 0;

  // False if that cannot be told.
  virtual bool is_empty() = 0;

  // Refuses a destination that the mode does not allow. For the result, see Source::leave_text_to.
  // With `is_one_unit`, it may leave that to the unit.
  virtual TypesWanted check(Mode mode, bool is_one_unit) = 0;

  // Why it must take all rows as one unit, if it must.
  virtual std::optional<std::string> obstacle() { return std::nullopt; }
  // A fingerprint of whatever the units depend on.
  virtual std::string state() { return {}; }

  // Stores the plan, and returns false if another was first. It may throw StageCannotBeShared.
  virtual bool open(const TablePlan& plan, const Rehearse& rehearse) = 0;

  // Whether what the units wrote is still there.
  virtual bool is_intact(const TablePlan& plan) = 0;

  // Its commit stores what `record` then gives, or else fails or leaves no rows. After a commit that
  // succeeds, `stored` has the record, unless another run may have come between.
  virtual std::unique_ptr<Destination> unit(const TablePlan& plan, size_t index, const MemoryBudget& budget,
                                            std::function<UnitRecord()> record,
                                            std::optional<UnitRecord>& stored) = 0;

  virtual bool is_committed(const TablePlan& plan) = 0;
  // With every unit's record. It does nothing if the plan is committed already.
  virtual void commit(const TablePlan& plan, const std::vector<UnitRecord>& units,
                      const Rehearse& rehearse) = 0;

  // Removes the plan and its records, and any rows of it that were not committed.
  virtual void close(const TablePlan& plan) = 0;
};

std::unique_ptr<Landing> make_dataset_landing(Location folder, OutputOptions options, std::stop_token stop);

// What the loads report is added to `report`.
std::unique_ptr<Landing> make_table_landing(loading::Load load, std::shared_ptr<SharedSession> shared,
                                            loading::LoadReport& report, std::stop_token stop);

// For a load that has no plan, inside its transaction. A table that has been made or filled anew is no longer
// where its watermark says.
void forget_watermark(loading::Session& session, const loading::LoadOptions& options);

}  // namespace tablehaul
