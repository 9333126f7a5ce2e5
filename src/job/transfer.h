#pragma once

#include <list>

#include "format/records.h"
#include "job/landing.h"
#include "job/origin.h"
#include "job/slots.h"

namespace tablehaul {

// What a copy that began at `start` has done by now.
UnitRecord record_of(const Tally& tally, const Rejects& rejects, const MemoryBudget& budget, double start);

struct TransferOptions {
  Mode mode = Mode::create;
  std::map<std::string, std::string> fingerprints;  // of the options that decide the rows
  std::string round;
  bool splits = false;
  bool is_incremental = false;
  bool restarts = false;
  RecordRules rules;
  RowWindow window;
  bool makes_row_groups = false;
  std::vector<Loss> allowed_losses;
  uint64_t most_rejects = 0;
  std::function<Rejects(std::optional<size_t> unit)> make_rejects;  // with no unit if there is only one
  std::function<void()> before;                                     // a new plan is made
  Note note;
};

// One table's copy as a stored plan, which any number of processes can work on and any of them commit.
class Transfer {
 public:
  Transfer(Origin& origin, Landing& landing, TransferOptions options, Slots& slots, std::stop_token stop)
      : origin_(origin),
        landing_(landing),
        options_(std::move(options)),
        slots_(slots),
        stop_(std::move(stop)) {}

  enum class Start : uint8_t {
    join,  // another process has made the plan
    resume_or_plan,
    only_if_split,  // one unit needs no plan
  };
  // Returns false if it has made no plan, under `only_if_split`.
  bool start(Start how);

  // Without storing it.
  const TablePlan& rehearse();

  const TablePlan& plan() const { return plan_; }
  bool is_committed() const { return is_committed_; }

  // Runs the chosen units that have no record.
  void run(const std::function<bool(size_t unit)>& is_mine);

  // Commits, unless that is done, and returns the units' records.
  std::vector<UnitRecord> commit();

  void close() { landing_.close(plan_); }
  // Instead of `start`: removes what a run left that was killed just after its commit.
  void close_if_committed();
  // After a failure, removes a plan of our own that no later run could use.
  void give_up();

  // Of the units that this process has run, or is running.
  void add_progress(Tally& total) const;

 private:
  void look_again();
  bool resume(Start how);
  std::optional<std::string> change_since(const TablePlan& stored);
  void check_destination(const Watermark& from);
  bool draw_up();
  bool store();
  void run_unit(size_t unit, const std::stop_token& stop);
  void rehearse_with(const MakeDestination& make_destination);
  std::map<std::string, std::string> records(bool wants_texts) const;
  std::vector<UnitRecord> finished_units();
  std::optional<Error> refusal_of(const std::vector<UnitRecord>& units) const;

  Origin& origin_;
  Landing& landing_;
  TransferOptions options_;
  Slots& slots_;
  std::stop_token stop_;
  TablePlan plan_;
  bool is_ours_ = false;
  bool is_committed_ = false;
  std::optional<UnitRecord> only_record_;  // of a plan's one unit, so that `commit` need not read it back
  mutable std::mutex mutex_;               // guards the rest
  std::list<Tally> running_;
  Tally finished_;
};

}  // namespace tablehaul
