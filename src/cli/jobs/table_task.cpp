#include "cli/jobs/table_task.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/system.h"
#include "cli/copy/planned_copy.h"
#include "cli/copy/verification.h"
#include "cli/endpoints/stores.h"
#include "cli/jobs/sql_hooks.h"
#include "cli/verbs/verbs.h"
#include "job/retries.h"
#include "table/value_hash.h"

namespace tablehaul {
namespace {

using State = TableOutcome::State;

// Below it, planning ranges costs more than it saves.
constexpr uint64_t kLeastToSplit = 64 * kMiB;

class TableTask {
 public:
  TableTask(const JobTable& table, const JobContext& context, TableOutcome& outcome)
      : table_(table),
        context_(context),
        outcome_(outcome),
        options_(table.options),
        stage_(context.stage),
        fingerprint_(fingerprint(fmt::format("{} {}", fingerprints_of(table.options), place_of(table)))) {
    options_.budget = context.command.budget;
    options_.restarts = context.command.restarts;
    options_.cluster = context.command.cluster;
    options_.quiet = true;
  }

  ~TableTask() { context_.watch(table_, nullptr); }

  void run() {
    if (table_.verb == "copy")
      setup_ = std::make_unique<CopySetup>(
          options_, [this](const std::string& text) { tell(text); }, context_.stop);
    if (setup_ && setup_->can_take_units()) {
      copy_ =
          std::make_unique<PlannedCopy>(*setup_,
                                        PlannedCopy::Role{.splits = splits(),
                                                          .is_shared = stage_ != Stage::whole,
                                                          .round = context_.round,
                                                          .session = context_.journal.session_for(options_),
                                                          .before = before()},
                                        context_.slots, context_.stop);
    } else if (!options_.watermark.empty() || !options_.split_by.empty()) {
      throw Error(Cause::usage, "split-by and watermark need a dataset or a table to write to");
    }
    // A table that always fails must not keep the others from getting their new rows.
    const bool goes_again = stage_ == Stage::whole && !options_.watermark.empty();
    if (stage_ == Stage::status) {
      if (!take_record()) look_at_plan();
      return;
    }
    if (stage_ != Stage::shard) files_ = state_of_files();
    if (!goes_again && take_record() && is_still_done()) {
      if (copy_) copy_->transfer().close_if_committed();
    } else if (!copy_) {
      run_in_one_piece();
    } else if (run_units() && goes_again) {
      run_units();
    }
    if (outcome_.state != State::done || !commits()) return;
    if (std::exchange(outcome_.record.awaits_sql, false)) {
      run_hooks("after");
      context_.journal.write(table_.name, outcome_.record);
    }
    if (table_.verifies && outcome_.record.verification != kVerified) verify();
  }

 private:
  // Empty if the source is not files, or they are gone.
  std::string state_of_files() const {
    if (!setup_ || is_database(options_.endpoints[0])) return "";
    std::vector<ObjectInfo> files;
    try {
      const FileList list = list_files(
          locate_to_read(options_.endpoints[0], options_), make_locator(options_), [](const std::string&) {},
          context_.stop);
      for (const InputFile& file : list.files)
        files.push_back({.key = file.location.key, .version = file.object.value_or(ObjectInfo()).version});
    } catch (const Error& failure) {
      if (failure.cause() != Cause::missing) throw;
      return "";
    }
    return fingerprint_of(files, /*with_sizes=*/false);
  }

  bool is_still_done() {
    const TableRecord& record = outcome_.record;
    const bool has_other_files = !files_.empty() && !record.files.empty() && files_ != record.files;
    if (record.options != fingerprint_ || has_other_files)
      throw Error(Cause::conflict,
                  fmt::format("it is done, but its {} changed since",
                              has_other_files ? "source files have" : "options or destination have"),
                  "Pass --restart to begin the job again.");
    // Its SQL may have moved the rows on.
    if (!copy_ || stage_ == Stage::shard || has_sql_hooks(table_.settings, "after") ||
        outcome_.total().rows == 0 || !copy_->landing().is_empty())
      return true;
    tell("it was done, but its rows are gone");
    is_redone_ = true;
    outcome_ = {.name = table_.name};
    return false;
  }

  // Null if there is no such SQL, which spares the transfer a second look at both ends.
  std::function<void()> before() const {
    if (!has_sql_hooks(table_.settings, "before")) return nullptr;
    return [this] { run_hooks("before"); };
  }

  bool commits() const { return stage_ == Stage::whole || stage_ == Stage::finalize; }

  bool splits() const {
    if (!options_.split_by.empty() || options_.units) return true;
    return (context_.slots.count() > 1 || stage_ != Stage::whole) &&
           table_.bytes.value_or(kLeastToSplit) >= kLeastToSplit;
  }

  // By its name, so that small tables spread over the shards whatever their order.
  bool is_mine(size_t unit) const {
    const Shard shard = context_.command.shard.value_or(Shard());
    return (hash_bytes(table_.name) % shard.count + unit) % shard.count == shard.index;
  }

  void tell(const std::string& text) const {
    if (!context_.command.quiet && stage_ != Stage::status)
      print_note(fmt::format("{}: {}", table_.name, text));
  }

  void run_hooks(const std::string& when) const {
    run_sql_hooks(table_.settings, when, options_, context_.stop);
  }

  bool take_record() {
    std::optional<TableRecord> record = context_.journal.read(table_.name);
    if (!record) return false;
    outcome_.record = *std::move(record);
    outcome_.planned_units = outcome_.record.units.size();
    outcome_.state = outcome_.record.verification.empty() || outcome_.record.verification == kVerified ||
                             stage_ != Stage::status
                         ? State::done
                         : State::failed;
    return true;
  }

  void look_at_plan() {
    const std::optional<std::string> text =
        copy_ ? copy_->landing().journal().read(kPlanRecord) : std::nullopt;
    if (!text) return;
    const auto plan = from_text<TablePlan>(*text, table_.name);
    outcome_.state = State::started;
    outcome_.planned_units = plan.division.units;
    for (const auto& [name, unit] :
         copy_->landing().journal().read_all(record_prefix(plan), /*wants_texts=*/true))
      outcome_.record.units.push_back(from_text<UnitRecord>(unit, table_.name));
  }

  // Returns whether it only had to finish what an earlier run had committed.
  bool run_units() {
    Transfer& transfer = copy_->transfer();
    bool was_committed = false;
    context_.watch(table_, &transfer);
    try {
      with_retries(
          [&] {
            transfer.start(stage_ == Stage::whole || stage_ == Stage::plan ? Transfer::Start::resume_or_plan
                                                                           : Transfer::Start::join);
          },
          setup_->note, context_.stop);
      // Another process may have finished the table, and closed its plan, since we looked.
      if (options_.watermark.empty() && !is_redone_ && take_record()) {
        transfer.close();
        return false;
      }
      was_committed = transfer.is_committed();
      outcome_.state = State::started;
      outcome_.planned_units = transfer.plan().division.units;
      // A load of one unit commits by itself, so it has to wait for the tables that it refers to.
      const bool is_last = outcome_.planned_units == 1 && !table_.parents.empty();
      if (stage_ == Stage::whole || stage_ == (is_last ? Stage::finalize : Stage::shard))
        transfer.run([this](size_t unit) { return is_mine(unit); });
      if (stage_ == Stage::shard) look_at_plan();
      if (!commits()) return false;
      std::vector<UnitRecord> units = transfer.commit();
      const std::string consistency = consistency_of(transfer.plan(), units);
      finish(std::move(units), consistency);
    } catch (const Error&) {
      if (stage_ == Stage::whole) transfer.give_up();
      throw;
    }
    transfer.close();
    return was_committed;
  }

  // These commit by themselves, and cannot hold a plan.
  void run_in_one_piece() {
    const bool is_shared = table_.verb == "recode" && stage_ == Stage::shard;
    outcome_.planned_units = 1;
    if (stage_ == Stage::whole || stage_ == Stage::plan) run_hooks("before");
    if (!commits() && !is_shared && (stage_ == Stage::plan || !is_mine(0) || table_.verb == "manifest"))
      return;
    const std::scoped_lock slot(context_.slots);
    UnitRecord unit{.start = seconds_now()};
    setup_ ? copy_whole(unit) : run_verb(unit);
    unit.end = seconds_now();
    if (!is_shared) finish({unit}, unit.consistency);
  }

  void copy_whole(UnitRecord& unit) {
    Rejects rejects = setup_->make_rejects(std::nullopt);
    const std::unique_ptr<Source> source = setup_->make_source(std::nullopt, rejects, context_.stop);
    CopyJob job = setup_->job(*source, rejects);
    job.budget.total = context_.slots.share().total;
    Tally tally;
    for (const Loss loss : options_.allowed_losses) tally.losses.allow(loss);
    const Plan plan = run_copy(job, tally, context_.stop);
    unit = record_of(tally, rejects, job.budget, unit.start);
    unit.consistency = plan.consistency;
  }

  void run_verb(UnitRecord& unit) {
    options_.budget = context_.slots.share();
    options_.shard = context_.command.shard;
    const VerbOutcome outcome =
        (table_.verb == "recode" ? recode_and_report : merge_and_report)(options_, context_.stop);
    if (outcome.exit_code != kExitComplete && outcome.exit_code != kExitWithRejects)
      throw Error(Cause::value, table_.verb + " has failed, as shown above");
    unit.rows = outcome.rows.value_or(0);
    unit.bytes = outcome.bytes;
    unit.rejects = outcome.rejects;
  }

  void finish(std::vector<UnitRecord> units, const std::string& consistency) {
    for (UnitRecord& unit : units) {
      unit.manifest.clear();
      unit.ties.clear();
    }
    outcome_.record = {.round = context_.round,
                       .options = fingerprint_,
                       .consistency = consistency,
                       .units = std::move(units),
                       .files = files_,
                       .awaits_sql = has_sql_hooks(table_.settings, "after")};
    context_.journal.write(table_.name, outcome_.record);
    outcome_.state = State::done;
    const UnitRecord sum = outcome_.total();
    tell(fmt::format("done{}, in {}", outcome_.counts_rows ? ", with " + format_count(sum.rows, "row") : "",
                     format_duration(std::chrono::duration<double>(sum.end - sum.start))));
    for (const std::string& line : outcome_.losses()) print_note(fmt::format("{}: {}", table_.name, line));
    for (const std::string& change : sum.changes) print_note("Column " + change);
    if (sum.rejects > 0)
      print_note(fmt::format("{}: rejected {}", table_.name, format_count(sum.rejects, "row")));
  }

  void verify() {
    const std::scoped_lock slot(context_.slots);
    Options options = options_;
    options.budget = context_.slots.share();
    const Verdict verdict = verify_copy(options, context_.stop);
    outcome_.record.verification = verdict.findings.empty() ? kVerified : "different";
    context_.journal.write(table_.name, outcome_.record);
    if (!verdict.findings.empty())
      throw Error(Cause::value, "the destination differs from its source",
                  "Mend it, or pass --restart with mode: replace.")
          .with_details(verdict.findings);
  }

  const JobTable& table_;
  const JobContext& context_;
  TableOutcome& outcome_;
  Options options_;
  Stage stage_;
  std::string fingerprint_;
  std::string files_;
  bool is_redone_ = false;
  std::unique_ptr<CopySetup> setup_;
  std::unique_ptr<PlannedCopy> copy_;
};

}  // namespace

void run_table(const JobTable& table, const JobContext& context, TableOutcome& outcome) {
  TableTask(table, context, outcome).run();
}

}  // namespace tablehaul
