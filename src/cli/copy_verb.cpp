#include <fmt/format.h>

#include "base/quantity.h"
#include "cli/endpoints.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "cli/verbs.h"
#include "job/copy.h"

namespace tablehaul {
namespace {

class CopyCommand {
 public:
  explicit CopyCommand(const Options& options) : options_(options) {
    for (const Loss loss : options.allowed_losses) tally_.losses.allow(loss);
  }

  void run(const std::stop_token& stop) {
    Buffer::set_heap_limit(options_.budget.heap());
    const Location location = locate(options_.endpoints[1], options_);
    const OutputOptions output = output_options(location, options_);
    const std::unique_ptr<Destination> destination = make_destination(location, output);
    const Note note = [this](const std::string& text) { tell(text); };
    Rejects rejects(options_.max_rejects, rejects_file(location), note);
    const std::unique_ptr<Source> source = make_source(
        options_.endpoints[0], options_,
        {.infers_types = output.dialect.format == "parquet", .rejects = &rejects, .note = note}, stop);
    outcome_["source"] = source->describe();
    outcome_["destination"] = destination->describe();
    if (options_.dry_run) {
      describe_plan(source->plan(stop), output);
      destination->check(stop);
      return;
    }
    start_ = std::chrono::steady_clock::now();  // after any prompt
    std::optional<Progress> progress;
    const bool rows_reach_screen = rows_go_to_standard_output() && ::isatty(STDOUT_FILENO) != 0;
    if (!options_.quiet && !rows_reach_screen && (!options_.json || !rows_go_to_standard_output()))
      progress.emplace(tally_);
    const CopyJob job{.source = *source,
                      .make_destination = [&] { return make_destination(location, output); },
                      .rejects = rejects,
                      .replaces = options_.mode == Mode::replace,
                      .budget = output.budget};
    const Plan plan = run_copy(job, tally_, stop);
    progress.reset();
    rejected_ = rejects.count();
    summarise(plan, location);
  }

  int finish(const std::optional<Error>& failure) {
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

  std::optional<Location> rejects_file(const Location& destination) const {
    if (options_.rejects.empty()) return std::nullopt;
    Options plain = options_;
    if (!options_.rejects.starts_with("s3:")) plain.s3 = {};
    Location file = locate(options_.rejects, plain);
    const bool is_among_parts = destination.is_folder() && file.url().starts_with(destination.url()) &&
                                !is_hidden(file.url().substr(destination.url().size()));
    if (file.is_folder() || file.url() == destination.url() || options_.rejects == options_.endpoints[0] ||
        is_among_parts) {
      throw Error(Cause::usage, "--rejects must be a file of its own",
                  "Inside a dataset, start its name with _.");
    }
    return file;
  }

  bool rows_go_to_standard_output() const {
    return !options_.dry_run && (options_.endpoints[1] == "-" || options_.endpoints[1] == "/dev/stdout");
  }

  void describe_plan(const Plan& plan, const OutputOptions& output) {
    outcome_["status"] = "planned";
    outcome_["mode"] = name_of(output.mode);
    outcome_["format"] = output.dialect.format;
    outcome_["compression"] = name_of(output.compression.codec);
    if (output.split_rows) outcome_["split_rows"] = *output.split_rows;
    if (output.split_size) outcome_["split_size"] = *output.split_size;
    outcome_["threads"] = output.budget.threads;
    outcome_["memory"] = output.budget.total;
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
    for (const Unit& unit : plan.units) {
      if (unit.statement.empty()) continue;
      outcome_["sql"].push_back(unit.statement);
      if (!options_.json) fmt::print("{:<19}{}\n", "sql", unit.statement);
    }
  }

  void summarise(const Plan& plan, const Location& location) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    outcome_["rows"] = tally_.rows.load();
    outcome_["bytes"] = tally_.bytes.load();
    outcome_["parts"] = tally_.parts.load();
    outcome_["seconds"] = std::round(elapsed.count() * 1000) / 1000;
    outcome_["consistency"] = plan.consistency;
    outcome_["rejects"] = rejected_;
    outcome_["losses"] = Json::object();
    if (!options_.json && !options_.quiet) {
      print_note(fmt::format("Copied {} to {}: {}{}, in {}.", format_count(tally_.rows, "row"),
                             location.url(),
                             location.is_folder() ? format_count(tally_.parts, "part") + ", " : "",
                             format_size(tally_.bytes), format_duration(elapsed)));
    }
    if (!options_.json && rejected_ > 0) {
      print_note(fmt::format("Rejected {}{}.", format_count(rejected_, "row"),
                             options_.rejects.empty() ? "" : ", into " + options_.rejects));
    }
    for (size_t loss = 0; loss < kLossNames.size(); ++loss) {
      const uint64_t count = tally_.losses.count(static_cast<Loss>(loss));
      if (count == 0) continue;
      outcome_["losses"][kLossNames.at(loss)] = count;
      if (!options_.json)
        print_note(fmt::format("Changed {} under --allow-loss {}.", format_count(count, "value"),
                               kLossNames.at(loss)));
    }
  }

  const Options& options_;
  Tally tally_;
  uint64_t rejected_ = 0;
  Json outcome_{{"status", "complete"}};
  std::chrono::steady_clock::time_point start_;
};

}  // namespace

int run_copy_verb(const Options& options, const std::stop_token& stop) {
  CopyCommand command(options);
  try {
    command.run(stop);
  } catch (const std::exception& failure) {
    return command.finish(as_error(failure));
  }
  return command.finish(std::nullopt);
}

}  // namespace tablehaul
