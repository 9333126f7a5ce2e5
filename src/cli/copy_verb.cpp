#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/quantity.h"
#include "base/url.h"
#include "cli/copy_summary.h"
#include "cli/endpoints.h"
#include "cli/progress.h"
#include "cli/redshift_endpoint.h"
#include "cli/report.h"
#include "cli/verbs.h"
#include "cli/warehouses.h"
#include "job/copy.h"

namespace tablehaul {
namespace {

class CopyCommand {
 public:
  explicit CopyCommand(Options options) : options_(std::move(options)) {
    for (const Loss loss : options_.allowed_losses) tally_.losses.allow(loss);
    if (is_database(options_.endpoints[0]) && options_.input.format_file && !is_table())
      options_.out_format_file = std::exchange(options_.input.format_file, std::nullopt);
    if (options_.load.commits_batches)
      options_.input.window.batch = options_.load.batch_rows.value_or(UINT64_MAX);
  }

  void run(const std::stop_token& stop) {
    Buffer::set_heap_limit(options_.budget.heap());
    choose_destination(stop);
    const Note note = [this](const std::string& text) { tell(text); };
    Rejects rejects(most_rejects(), rejects_file(),
                    options_.bad_records == BadRecords::discard ? [](const std::string&) {} : note);
    rejects.spell_with(options_.reject_spelling);
    if (options_.input.window.begin >= options_.input.window.end)
      throw Error(Cause::usage, "the first row comes after the last");
    const std::unique_ptr<Source> source = make_source(
        options_.endpoints[0], options_,
        {.infers_types = output_ && output_->dialect.format == "parquet", .rejects = &rejects, .note = note},
        stop);
    const CopyJob job{.source = *source,
                      .make_destination = [this] { return make_destination(); },
                      .rejects = rejects,
                      .rules = options_.input.rules,
                      .replaces = options_.mode == Mode::replace,
                      .budget = output_ ? output_->budget : options_.budget,
                      .window = options_.input.window,
                      .commits_as_it_goes = options_.load.commits_batches,
                      .wants_row_count = options_.redshift.slices.has_value()};
    outcome_["source"] = source->describe();
    outcome_["destination"] = make_destination()->describe();
    if (options_.dry_run) {
      // Only running a query or an export would show its columns.
      describe_plan(rehearse_copy(job, /*opens_source=*/is_table() && options_.selection.query.empty() &&
                                           !is_teradata(options_.endpoints[0]),
                                  stop));
      return;
    }
    start_ = std::chrono::steady_clock::now();  // after any prompt
    std::optional<Progress> progress;
    const bool rows_reach_screen = rows_go_to_standard_output() && ::isatty(STDOUT_FILENO) != 0;
    if (!options_.quiet && !rows_reach_screen && (!options_.json || !rows_go_to_standard_output()))
      progress.emplace([this](auto elapsed) { return progress_line(tally_, elapsed); });
    const Plan plan = run_copy(job, tally_, stop);
    progress.reset();
    rejected_ = rejects.count();
    summarise(plan);
  }

  uint64_t rows() const { return tally_.rows; }

  int finish(std::optional<Error> failure) {
    if (failure && load_report_.committed_rows > 0) {
      outcome_["rows"] = load_report_.committed_rows;
      failure = Error(*failure).with_details({fmt::format("Earlier batches stay in the table: {}.",
                                                          format_count(load_report_.committed_rows, "row"))});
    }
    if (failure) {
      outcome_["status"] = "failed";
      outcome_["error"] = to_json(*failure);
    }
    if (options_.json) print_json(rows_go_to_standard_output() ? stderr : stdout, outcome_);
    if (!failure) return rejected_ > 0 ? kExitWithRejects : kExitComplete;
    return options_.json && rows_go_to_standard_output() ? exit_code_of(*failure) : report_failure(*failure);
  }

 private:
  void tell(const std::string& text) {
    outcome_["notes"].push_back(text);
    if (!options_.json && !options_.quiet) print_note(text);
  }

  bool is_table() const { return is_database(options_.endpoints[1]); }

  void choose_destination(const std::stop_token& stop) {
    if (is_redshift(options_.endpoints[1])) {
      output_ = staged_load_.emplace(make_staged_load(options_, stop)).output;
      return;
    }
    std::map<Goes, std::string> given = options_.given;
    if (options_.target) given[Goes::to_files] = "--for";
    if (!options_.target && !options_.load.into.empty()) given[Goes::to_tables] = "--into";
    check_warehouse_options(options_);
    if (const auto misplaced = given.find(is_table() ? Goes::to_files : Goes::to_tables);
        misplaced != given.end()) {
      throw Error(Cause::usage,
                  fmt::format("{} is for {}, and the destination is not one", misplaced->second,
                              is_table() ? "a file or a dataset" : "a database"),
                  "A database is mssql://…, postgres://… or sqlite:PATH.");
    }
    if (is_table()) {
      load_ = make_load(options_, stop);
      return;
    }
    location_ = locate(options_.endpoints[1], options_);
    output_ = output_options(location_, options_);
    if (!options_.target) return;
    if (!location_.is_folder()) {
      tell("only a dataset gets a _load.sql; tablehaul sql prints one for a file");
    } else if (const std::optional<std::string> note = note_on_location(options_, location_)) {
      tell(*note);
    }
  }

  std::unique_ptr<Destination> make_destination() {
    if (staged_load_) return redshift::make_destination(*staged_load_, load_report_);
    if (load_) return loading::make_load_destination(*load_, load_report_);
    return tablehaul::make_destination(location_, output_.value_or(OutputOptions()));
  }

  uint64_t most_rejects() const {
    const std::optional<BadRecords> choice = options_.bad_records;
    if (choice == BadRecords::reject && options_.rejects.empty())
      throw Error(Cause::usage, "--bad-records reject needs --rejects, to name the file");
    if ((choice == BadRecords::discard && !options_.rejects.empty()) ||
        (choice == BadRecords::stop && options_.max_rejects > uint64_t{0}))
      throw Error(Cause::usage, fmt::format("--bad-records contradicts {}",
                                            choice == BadRecords::stop ? "--max-rejects" : "--rejects"));
    return options_.max_rejects.value_or(choice > BadRecords::stop ? UINT64_MAX : 0);
  }

  std::optional<Location> rejects_file() const {
    if (options_.rejects.empty()) return std::nullopt;
    const std::string destination = load_          ? load_->database.substr(load_->database.find(':') + 1)
                                    : staged_load_ ? staged_load_->stage.url()
                                                   : location_.url();
    Options plain = options_;
    if (!options_.rejects.starts_with("s3:")) plain.s3 = {.patience = plain.s3.patience};
    Location file = locate(options_.rejects, plain);
    const bool is_among_parts = !is_table() && location_.is_folder() && file.url().starts_with(destination) &&
                                !is_hidden(file.url().substr(destination.size()));
    if (file.is_folder() || file.url() == destination || options_.rejects == options_.endpoints[0] ||
        is_among_parts) {
      throw Error(Cause::usage, "--rejects must be a file of its own",
                  "Inside a dataset, start its name with _.");
    }
    return file;
  }

  bool rows_go_to_standard_output() const {
    return !options_.dry_run && (options_.endpoints[1] == "-" || options_.endpoints[1] == "/dev/stdout");
  }

  void describe_plan(const Plan& plan) {
    outcome_["status"] = "planned";
    outcome_["mode"] = name_of(options_.mode);
    if (output_) {
      outcome_["format"] = output_->dialect.format;
      outcome_["compression"] = name_of(output_->compression.codec);
      if (output_->split_rows) outcome_["split_rows"] = *output_->split_rows;
      if (output_->split_size) outcome_["split_size"] = *output_->split_size;
    }
    if (load_) outcome_["into"] = fmt::to_string(fmt::join(load_->options.into, "."));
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
    std::ranges::copy(load_report_.script, std::back_inserter(statements));
    for (const std::string& statement : statements) {
      if (statement.empty()) continue;
      outcome_["sql"].push_back(statement);
      if (!options_.json) fmt::print("{:<19}{}\n", "sql", statement);
    }
  }

  // Such as "orders/: 3 parts, 1.2 MB".
  std::string where_rows_went() const {
    const std::vector<loading::LoadedTable>& tables = load_report_.tables;
    if (is_table())
      return fmt::format("{} in {}",
                         tables.size() == 1 ? tables.front().name : format_count(tables.size(), "table"),
                         outcome_["destination"].get<std::string>());
    return fmt::format("{}: {}{}", location_.url(),
                       location_.is_folder() ? format_count(tally_.parts, "part") + ", " : "",
                       format_size(tally_.bytes));
  }

  void tell_of_tables() {
    constexpr size_t kMostShown = 20;
    for (const std::string& note : load_report_.notes) tell(note);
    size_t created = 0;
    for (const loading::LoadedTable& table :
         options_.json || options_.quiet ? std::span<loading::LoadedTable>() : load_report_.tables) {
      if (!table.created_as.empty() && ++created <= kMostShown)
        print_note(fmt::format("Created {} ({}).", table.name, excerpt(table.created_as, 400)));
    }
    if (created > kMostShown)
      print_note(fmt::format("Created {}; --json lists them all.",
                             format_count(created - kMostShown, "more table")));
  }

  void summarise(const Plan& plan) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    const bool discards = options_.bad_records == BadRecords::discard;
    tell_of_tables();
    outcome_["rows"] = tally_.rows.load();
    outcome_["bytes"] = tally_.bytes.load();
    if (!is_table()) outcome_["parts"] = tally_.parts.load();
    outcome_["seconds"] = std::round(elapsed.count() * 1000) / 1000;
    outcome_["consistency"] = plan.consistency;
    outcome_["rejects"] = discards ? 0 : rejected_;
    outcome_["discarded"] = discards ? rejected_ : 0;
    std::vector<std::string> lines =
        is_table() ? summarise_changes(load_report_, outcome_) : std::vector<std::string>();
    if (!options_.quiet)
      lines.push_back(fmt::format("Copied {} to {}, in {}.", format_count(tally_.rows, "row"),
                                  where_rows_went(), format_duration(elapsed)));
    if (rejected_ > 0) {
      lines.push_back(
          fmt::format("{} {}{}.", discards ? "Discarded" : "Rejected", format_count(rejected_, "row"),
                      options_.rejects.empty() ? "" : ", into " + mask_secrets(options_.rejects)));
    }
    std::ranges::copy(summarise_counts(tally_.losses, outcome_), std::back_inserter(lines));
    if (!options_.json) std::ranges::for_each(lines, print_note);
  }

  Options options_;
  // The destination is either files or tables.
  Location location_;
  std::optional<OutputOptions> output_;
  std::optional<loading::Load> load_;
  std::optional<redshift::StagedLoad> staged_load_;
  loading::LoadReport load_report_;
  Tally tally_;
  uint64_t rejected_ = 0;
  Json outcome_{{"status", "complete"}};
  std::chrono::steady_clock::time_point start_;
};

}  // namespace

CopyOutcome copy_and_report(const Options& options, const std::stop_token& stop) {
  CopyCommand command(options);
  try {
    command.run(stop);
  } catch (const std::exception& failure) {
    return {.exit_code = command.finish(as_error(failure))};
  }
  return {.exit_code = command.finish(std::nullopt), .rows = command.rows()};
}

int run_copy_verb(const Options& options, const std::stop_token& stop) {
  return copy_and_report(options, stop).exit_code;
}

}  // namespace tablehaul
