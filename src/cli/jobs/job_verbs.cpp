// run, plan, finalize and status: one walk over a job's tables, at different stages.

#include <fmt/format.h>

#include <deque>
#include <latch>

#include "base/system.h"
#include "base/url.h"
#include "cli/console/progress.h"
#include "cli/endpoints/databases.h"
#include "cli/endpoints/stores.h"
#include "cli/jobs/sql_hooks.h"
#include "cli/jobs/table_order.h"
#include "cli/jobs/table_task.h"
#include "cli/verbs/verbs.h"
#include "table/value_hash.h"

namespace tablehaul {
namespace {

using State = TableOutcome::State;

constexpr unsigned kUsualParallel = 4;

class JobCommand {
 public:
  JobCommand(Stage stage, Options command, std::stop_token stop)
      : stage_(stage),
        command_(std::move(command)),
        stop_(std::move(stop)),
        file_(read_job_file(command_.endpoints[0])),
        own_(options_from(file_.own, "copy")) {
    const auto is_typed = [&](std::string_view name) {
      return std::ranges::contains(command_.typed, name, &NamedValues::value_type::first);
    };
    if (!is_typed("memory")) command_.budget.total = own_.budget.total;
    if (!is_typed("threads")) command_.budget.threads = own_.budget.threads;
    if (command_.shard && (command_.restarts || !command_.report.empty()))
      throw Error(Cause::usage, "--shard goes with neither --restart nor --report",
                  "Give those to plan and finalize.");
    outcome_.name = file_.name;
  }

  int run() {
    Buffer::set_heap_limit(command_.budget.heap());
    if (!command_.report.empty()) report_file();  // to refuse it before any work
    if (command_.dry_run) return rehearse();
    JobJournal journal(file_, command_.budget, stop_);
    const std::unique_ptr<loading::Session> claim =
        stage_ == Stage::whole || stage_ == Stage::plan ? claim_job() : nullptr;
    const bool is_finalizing = stage_ == Stage::finalize;
    JobRecord record = open_round(journal);
    // The journal is all that a late task or a second finalize needs.
    if (record.is_complete) stage_ = Stage::status;
    if (stage_ != Stage::status) order_by_foreign_keys(tables_, stop_);
    run_tables(journal, record.round);
    const bool is_all_done = std::ranges::all_of(
        outcome_.tables, [](const TableOutcome& table) { return table.state == State::done; });
    if (is_all_done && (stage_ == Stage::whole || stage_ == Stage::finalize)) {
      run_sql_hooks(file_.own, "after", access_options(file_), stop_);
      record.is_complete = true;
      journal.update(record);
    }
    outcome_.is_complete = record.is_complete && is_all_done;
    if (is_finalizing && record.is_complete && !is_all_done)
      throw Error(Cause::conflict, "the job has tables that were not part of its last run",
                  "Run tablehaul plan again.");
    return conclude();
  }

 private:
  int rehearse() {
    tables_ = choose_tables(file_, list_source_tables(file_, stop_));
    order_by_foreign_keys(tables_, stop_);
    Json json{{"job", file_.name}, {"status", "planned"}};
    for (const JobTable& table : tables_) {
      const std::string& endpoint = table.options.endpoints[1];
      const std::string destination =
          is_database(endpoint) ? describe_database(endpoint) : mask_secrets(endpoint);
      json["tables"].push_back({{"name", table.name}, {"verb", table.verb}, {"destination", destination}});
      if (!command_.json) fmt::print("{} {} -> {}\n", table.verb, visible(table.name), visible(destination));
    }
    if (command_.json) print_json(stdout, json);
    return kExitComplete;
  }

  // A second run's `before` could delete what the first has just loaded. The claim ends with its connection.
  std::unique_ptr<loading::Session> claim_job() const {
    const loading::Connect connect = connector_of_destination(access_options(file_), stop_);
    std::unique_ptr<loading::Session> session = connect ? connect(stop_) : nullptr;
    if (!session || session->traits().has_one_writer)
      return nullptr;  // as SQLite and ODBC have, which know no claims
    // The server takes a moment to notice a run that was killed.
    for (int tries = 0; !session->try_claim(fingerprint("job " + file_.name)); ++tries) {
      if (tries == 10 || !sleep_for(std::chrono::milliseconds(200), stop_))
        throw Error(Cause::conflict, fmt::format("the job {} is running already", file_.name),
                    "tablehaul status shows how far it has got.");
    }
    return session;
  }

  JobRecord open_round(JobJournal& journal) {
    std::optional<JobRecord> record = journal.latest();
    if (stage_ != Stage::whole && stage_ != Stage::plan) {
      if (!record)
        throw Error(Cause::missing, fmt::format("the job {} has not begun", file_.name),
                    "Start it with tablehaul run, or tablehaul plan.");
      tables_ = choose_tables(file_, record->tables);
      return *std::move(record);
    }
    const bool begins = !record || record->is_complete || command_.restarts;
    if (begins) run_sql_hooks(file_.own, "before", access_options(file_), stop_);
    std::vector<SourceTable> listed = list_source_tables(file_, stop_);
    tables_ = choose_tables(file_, listed);
    if (!record || begins) return journal.begin(std::move(listed));
    if (!command_.quiet)
      print_note(fmt::format("Resuming {}; tables that are done stay as they are.", file_.name));
    record->tables = std::move(listed);
    journal.update(*record);
    return *std::move(record);
  }

  unsigned parallel() const {
    const bool has_one_writer = std::ranges::any_of(
        tables_, [](const JobTable& table) { return table.options.endpoints[1].starts_with("sqlite:"); });
    return has_one_writer ? 1 : file_.values_of("parallel").empty() ? kUsualParallel : own_.load.connections;
  }

  std::string progress(std::chrono::duration<double> elapsed) {
    Tally so_far;
    const std::scoped_lock lock(mutex_);
    so_far.rows = ended_.rows.load();
    so_far.bytes = ended_.bytes.load();
    for (const auto& [table, transfer] : watched_) transfer->add_progress(so_far);
    return fmt::format("{} of {}, {}", format_count(ended_count_), format_count(tables_.size(), "table"),
                       progress_line(so_far, elapsed));
  }

  void watch(const JobTable& table, const Transfer* transfer) {
    const std::scoped_lock lock(mutex_);
    if (transfer != nullptr) {
      watched_[&table] = transfer;
      return;
    }
    if (const auto ended = watched_.extract(&table)) ended.mapped()->add_progress(ended_);
    ++ended_count_;
  }

  void run_tables(JobJournal& journal, const std::string& round) {
    Slots slots(parallel(), command_.budget);
    const JobContext context{.stage = stage_,
                             .command = command_,
                             .round = round,
                             .journal = journal,
                             .slots = slots,
                             .stop = stop_,
                             .watch = std::bind_front(&JobCommand::watch, this)};
    std::deque<std::latch> has_ended;
    for (const JobTable& table : tables_) {
      outcome_.tables.push_back(
          {.name = table.name, .counts_rows = table.verb == "copy" || !table.options.execute.empty()});
      has_ended.emplace_back(1);
    }
    std::optional<Progress> line;
    if (!command_.quiet && stage_ != Stage::status)
      line.emplace(std::bind_front(&JobCommand::progress, this));
    for_each_at_once(tables_.size(), slots.count(), [&](size_t index) {
      TableOutcome& outcome = outcome_.tables[index];
      for (const size_t parent : tables_[index].parents) has_ended[parent].wait();
      try {
        if (!stop_.stop_requested()) run_table(tables_[index], context, outcome);
      } catch (const std::exception& fault) {
        const Error failure = as_error(fault);
        outcome.state = State::failed;
        outcome.failure = failure;
        if (!stop_.stop_requested())
          report_failure(
              Error(failure.cause(), fmt::format("{}: {}", outcome.name, failure.what()), failure.remedy())
                  .with_details(failure.details()));
      }
      has_ended[index].count_down();
    });
    throw_if_stopped(stop_);
  }

  // Only an earlier report may be overwritten.
  Location report_file() const {
    Location file = locate(command_.report, command_);
    if (is_pipe(file)) return file;
    if (file.is_folder()) throw Error(Cause::usage, "--report must be a file");
    const std::optional<ObjectInfo> existing = file.store->stat(file.key, stop_);
    if (!existing || existing->size == 0) return file;
    std::string start(std::min<uint64_t>(existing->size, 4 * kKiB), '\0');
    file.store->read(*existing, 0, start, stop_);
    if (!starts_as_report(start))
      throw Error(Cause::conflict, file.url() + " already exists, and is not a report",
                  "Give --report another path.");
    return file;
  }

  int conclude() const {
    if (!command_.report.empty()) {
      const Location file = report_file();
      file.store->write_whole(file.key, outcome_.to_html(), {}, stop_);
    }
    uint64_t rejects = 0;
    std::map<State, size_t> counts;
    for (const TableOutcome& table : outcome_.tables) {
      rejects += table.total().rejects;
      ++counts[table.state];
    }
    if (command_.json) print_json(stdout, outcome_.to_json());
    if (!command_.json && (stage_ == Stage::status || stage_ == Stage::plan))
      fmt::print("{}", outcome_.to_text());
    if (!command_.json && (!command_.quiet || counts[State::failed] > 0)) {
      print_note(
          fmt::format("The job is {}: {} of {} done{}{}.", outcome_.is_complete ? "complete" : "unfinished",
                      format_count(counts[State::done]), format_count(tables_.size(), "table"),
                      counts[State::failed] > 0 ? fmt::format(" and {} failed", counts[State::failed]) : "",
                      outcome_.with_rows()));
    }
    // A scheduler would take any other code from a shard for a failure.
    return counts[State::failed] > 0                                              ? 1
           : rejects > 0 && (stage_ == Stage::whole || stage_ == Stage::finalize) ? kExitWithRejects
                                                                                  : kExitComplete;
  }

  Stage stage_;
  Options command_;
  std::stop_token stop_;
  JobFile file_;
  Options own_;
  std::vector<JobTable> tables_;
  JobOutcome outcome_;
  std::mutex mutex_;  // guards the rest
  std::map<const JobTable*, const Transfer*> watched_;
  Tally ended_;
  size_t ended_count_ = 0;
};

int run_stage(Stage stage, const Options& options, const std::stop_token& stop) {
  try {
    return JobCommand(stage, options, stop).run();
  } catch (const Error& failure) {
    if (options.json) print_failure_as_json(failure);
    throw;
  }
}

}  // namespace

int run_job_verb(const Options& options, const std::stop_token& stop) {
  return run_stage(options.shard ? Stage::shard : Stage::whole, options, stop);
}
int run_plan_verb(const Options& options, const std::stop_token& stop) {
  return run_stage(Stage::plan, options, stop);
}
int run_finalize_verb(const Options& options, const std::stop_token& stop) {
  return run_stage(Stage::finalize, options, stop);
}
int run_status_verb(const Options& options, const std::stop_token& stop) {
  return run_stage(Stage::status, options, stop);
}

}  // namespace tablehaul
