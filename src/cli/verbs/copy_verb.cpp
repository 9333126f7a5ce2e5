#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "base/quantity.h"
#include "base/url.h"
#include "cli/console/progress.h"
#include "cli/console/report.h"
#include "cli/copy/copy_summary.h"
#include "cli/copy/planned_copy.h"
#include "cli/endpoints/stores.h"
#include "cli/verbs/summary.h"
#include "cli/verbs/verbs.h"

namespace tablehaul {
namespace {

class CopyCommand {
 public:
  explicit CopyCommand(const Options& options) : options_(options) {
    for (const Loss loss : options_.allowed_losses) tally_.losses.allow(loss);
  }

  void run(const std::stop_token& stop) {
    setup_ = std::make_unique<CopySetup>(options_, [this](const std::string& text) { tell(text); }, stop);
    Rejects rejects = setup_->make_rejects(std::nullopt);
    const std::unique_ptr<Source> source = setup_->make_source(std::nullopt, rejects, stop);
    const CopyJob job = setup_->job(*source, rejects);
    outcome_["source"] = source->describe();
    outcome_["destination"] = setup_->make_destination()->describe();
    start_ = std::chrono::steady_clock::now();  // after any prompt
    if (wants_units() && run_units(stop)) return;
    if (options_.dry_run) {
      // Only running a query or an export would show its columns.
      describe_plan(rehearse_copy(job, /*opens_source=*/is_table() && options_.selection.query.empty() &&
                                           !is_teradata(options_.endpoints[0]),
                                  stop));
      return;
    }
    std::unique_ptr<Progress> progress =
        show_progress([this](auto elapsed) { return progress_line(tally_, elapsed); });
    const Plan plan = run_copy(job, tally_, stop);
    progress.reset();
    rejected_ = rejects.count();
    summarise(plan.consistency);
  }

  VerbOutcome succeed() {
    return {.exit_code = finish(std::nullopt),
            .rows = tally_.rows.load(),
            .bytes = tally_.bytes,
            .rejects = rejected_};
  }

  int finish(std::optional<Error> failure) {
    if (failure && setup_ && setup_->load_report.committed_rows > 0) {
      outcome_["rows"] = setup_->load_report.committed_rows;
      failure = Error(*failure).with_details(
          {fmt::format("Earlier batches stay in the table: {}.",
                       format_count(setup_->load_report.committed_rows, "row"))});
    }
    if (failure) {
      outcome_["status"] = "failed";
      outcome_["error"] = to_json(*failure);
    }
    print_summary(options_, outcome_);
    if (!failure) return rejected_ > 0 ? kExitWithRejects : kExitComplete;
    return options_.json && writes_to_standard_output(options_) ? exit_code_of(*failure)
                                                                : report_failure(*failure);
  }

 private:
  void tell(const std::string& text) {
    const std::scoped_lock lock(mutex_);
    if (told_.insert(text).second) add_note(options_, text, outcome_);
  }

  bool is_table() const { return is_database(options_.endpoints[1]); }

  std::unique_ptr<Progress> show_progress(Progress::Line line) const {
    return shows_progress(options_) ? std::make_unique<Progress>(std::move(line)) : nullptr;
  }

  bool wants_units() {
    const bool insists = !options_.split_by.empty() || options_.units || !options_.watermark.empty();
    if (!insists && options_.load.connections == 1) return false;
    if (!setup_->can_take_units())
      throw Error(Cause::usage,
                  "--parallel, --split-by and --watermark need a dataset or a table to write to",
                  "End the path in /. For Redshift, copy --for redshift and run its _load.sql.");
    if (!options_.split_by.empty() || !options_.watermark.empty() ||
        !is_pipe(options_.endpoints[0], options_))
      return true;
    tell("it is one unit, which restarts whole, since a pipe cannot be read twice");
    return false;
  }

  // Returns false if the copy needs no plan after all.
  bool run_units(const std::stop_token& stop) {
    Slots slots(options_.load.connections, options_.budget);
    PlannedCopy copy(
        *setup_, {.splits = options_.load.connections > 1 || !options_.split_by.empty() || options_.units},
        slots, stop);
    Transfer& transfer = copy.transfer();
    if (options_.dry_run) {
      outcome_["units"] = transfer.rehearse().division.units;
      return false;
    }
    std::unique_ptr<Progress> progress = show_progress([&](auto elapsed) {
      Tally so_far;
      transfer.add_progress(so_far);
      return progress_line(so_far, elapsed);
    });
    std::vector<UnitRecord> units;
    try {
      if (!transfer.start(options_.watermark.empty() ? Transfer::Start::only_if_split
                                                     : Transfer::Start::resume_or_plan))
        return false;
      if (slots.count() < options_.load.connections)
        tell(fmt::format("--memory allows only {} at once", format_count(slots.count(), "unit")));
      transfer.run([](size_t) { return true; });
      units = transfer.commit();
    } catch (const Error&) {
      transfer.give_up();
      throw;
    }
    try {
      transfer.close();
    } catch (const Error& failure) {
      // A failure now would invite a second append.
      tell(fmt::format(
          "the copy is complete, but its plan is still there, so the next one would copy nothing: {}",
          failure.what()));
    }
    progress.reset();
    for (const UnitRecord& unit : units) {
      tally_.rows += unit.rows;
      tally_.bytes += unit.bytes;
      tally_.parts += unit.rows > 0 ? unit.parts : 0;
      tally_.losses.add(unit.counts);
      rejected_ += unit.rejects;
    }
    outcome_["units"] = units.size();
    summarise(consistency_of(transfer.plan(), units));
    return true;
  }

  void describe_plan(const Plan& plan) {
    outcome_["status"] = "planned";
    outcome_["mode"] = name_of(options_.mode);
    if (setup_->output) {
      outcome_["format"] = setup_->output->dialect.format;
      outcome_["compression"] = name_of(setup_->output->compression.codec);
      if (setup_->output->split_rows) outcome_["split_rows"] = *setup_->output->split_rows;
      if (setup_->output->split_size) outcome_["split_size"] = *setup_->output->split_size;
    }
    if (setup_->load) outcome_["into"] = fmt::to_string(fmt::join(setup_->load->options.into, "."));
    outcome_["threads"] = options_.budget.threads;
    outcome_["memory"] = options_.budget.total;
    outcome_["consistency"] = plan.consistency;
    for (const auto& [name, value] : plan.details) outcome_["in_" + name] = value;
    if (plan.estimated_rows) outcome_["estimated_rows"] = *plan.estimated_rows;
    if (!options_.json) {
      for (const auto& [name, value] : outcome_.items()) {
        if (name == "status" || name == "notes") continue;
        fmt::print("{:<19}{}\n", name,
                   value.is_string() ? value.get<std::string>() : format_count(value.get<uint64_t>()));
      }
    }
    std::vector<std::string> statements;
    for (const Unit& unit : plan.units) statements.push_back(unit.statement);
    std::ranges::copy(setup_->load_report.script, std::back_inserter(statements));
    for (const std::string& statement : statements) {
      if (statement.empty()) continue;
      outcome_["sql"].push_back(statement);
      if (!options_.json) fmt::print("{:<19}{}\n", "sql", statement);
    }
  }

  // Such as "orders/: 3 parts, 1.2 MB".
  std::string where_rows_went() const {
    const std::vector<loading::LoadedTable>& tables = setup_->load_report.tables;
    if (is_table())
      return fmt::format("{} in {}",
                         tables.size() == 1 ? tables.front().name : format_count(tables.size(), "table"),
                         outcome_["destination"].get<std::string>());
    return fmt::format("{}: {}{}", setup_->location.url(),
                       setup_->location.is_folder() ? format_count(tally_.parts, "part") + ", " : "",
                       format_size(tally_.bytes));
  }

  void tell_of_tables() {
    constexpr size_t kMostShown = 20;
    for (const std::string& note : setup_->load_report.notes) tell(note);
    size_t created = 0;
    for (const loading::LoadedTable& table :
         options_.json || options_.quiet ? std::span<loading::LoadedTable>() : setup_->load_report.tables) {
      if (!table.created_as.empty() && ++created <= kMostShown)
        print_note(fmt::format("Created {} ({}).", table.name, excerpt(table.created_as, 400)));
    }
    if (created > kMostShown)
      print_note(fmt::format("Created {}; --json lists them all.",
                             format_count(created - kMostShown, "more table")));
  }

  void summarise(const std::string& consistency) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    const bool discards = options_.bad_records == BadRecords::discard;
    tell_of_tables();
    outcome_["rows"] = tally_.rows.load();
    outcome_["bytes"] = tally_.bytes.load();
    if (!is_table()) outcome_["parts"] = tally_.parts.load();
    outcome_["seconds"] = rounded_seconds(elapsed.count());
    outcome_["consistency"] = consistency;
    outcome_["rejects"] = discards ? 0 : rejected_;
    outcome_["discarded"] = discards ? rejected_ : 0;
    std::vector<std::string> lines =
        is_table() ? summarise_changes(setup_->load_report, outcome_) : std::vector<std::string>();
    if (!options_.quiet)
      lines.push_back(fmt::format("Copied {} to {}, in {}.", format_count(tally_.rows, "row"),
                                  where_rows_went(), format_duration(elapsed)));
    if (rejected_ > 0) {
      lines.push_back(fmt::format(
          "{} {}{}.", discards ? "Discarded" : "Rejected", format_count(rejected_, "row"),
          options_.rejects.empty()
              ? ""
              : ", into " + mask_secrets(options_.rejects) + (outcome_.value("units", 1) > 1 ? ".*" : "")));
    }
    std::ranges::copy(summarise_counts(tally_.losses, outcome_), std::back_inserter(lines));
    if (!options_.json) std::ranges::for_each(lines, print_note);
  }

  const Options& options_;
  std::unique_ptr<CopySetup> setup_;
  std::mutex mutex_;  // units tell of things at once
  std::set<std::string> told_;
  Tally tally_;
  uint64_t rejected_ = 0;
  Json outcome_{{"status", "complete"}};
  std::chrono::steady_clock::time_point start_;
};

}  // namespace

VerbOutcome copy_and_report(const Options& options, const std::stop_token& stop) {
  CopyCommand command(options);
  try {
    command.run(stop);
  } catch (const std::exception& failure) {
    return {.exit_code = command.finish(as_error(failure))};
  }
  return command.succeed();
}

int run_copy_verb(const Options& options, const std::stop_token& stop) {
  return copy_and_report(options, stop).exit_code;
}

}  // namespace tablehaul
