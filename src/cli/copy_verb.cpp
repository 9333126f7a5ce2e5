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
    const Location location = locate(options_.endpoints[1], options_);
    const OutputOptions output = output_options(location, options_);
    const std::unique_ptr<Destination> destination = make_destination(location, output);
    const std::unique_ptr<Source> source = make_source(options_.endpoints[0], options_, stop);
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
    const Plan plan = run_copy(*source, *destination, options_.budget, tally_, stop);
    progress.reset();
    summarise(plan, location);
  }

  int finish(const std::optional<Error>& failure) {
    if (failure) {
      outcome_["status"] = "failed";
      outcome_["error"] = to_json(*failure);
    }
    if (options_.json) print_json(rows_go_to_standard_output() ? stderr : stdout, outcome_);
    if (!failure) return kExitComplete;
    return options_.json && rows_go_to_standard_output() ? exit_code_of(*failure) : report_failure(*failure);
  }

 private:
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
    if (plan.estimated_rows) outcome_["estimated_rows"] = *plan.estimated_rows;
    if (!options_.json) {
      for (const auto& [name, value] : outcome_.items()) {
        if (name == "status") continue;
        fmt::print("{:<16}{}\n", name,
                   value.is_string() ? value.get<std::string>() : format_count(value.get<uint64_t>()));
      }
    }
    for (const Unit& unit : plan.units) {
      outcome_["sql"].push_back(unit.statement);
      if (!options_.json) fmt::print("{:<16}{}\n", "sql", unit.statement);
    }
  }

  void summarise(const Plan& plan, const Location& location) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    outcome_["rows"] = tally_.rows.load();
    outcome_["bytes"] = tally_.bytes.load();
    outcome_["parts"] = tally_.parts.load();
    outcome_["seconds"] = std::round(elapsed.count() * 1000) / 1000;
    outcome_["consistency"] = plan.consistency;
    outcome_["losses"] = Json::object();
    if (!options_.json && !options_.quiet) {
      fmt::print(stderr, "Copied {} to {}: {}{}, in {}.\n", format_count(tally_.rows, "row"), location.url(),
                 location.is_folder() ? format_count(tally_.parts, "part") + ", " : "",
                 format_size(tally_.bytes), format_duration(elapsed));
    }
    for (size_t loss = 0; loss < kLossNames.size(); ++loss) {
      const uint64_t count = tally_.losses.count(static_cast<Loss>(loss));
      if (count == 0) continue;
      outcome_["losses"][kLossNames.at(loss)] = count;
      if (!options_.json)
        fmt::print(stderr, "Changed {} under --allow-loss {}.\n", format_count(count, "value"),
                   kLossNames.at(loss));
    }
  }

  const Options& options_;
  Tally tally_;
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
