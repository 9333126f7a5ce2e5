#include <fmt/format.h>

#include <algorithm>

#include "base/system.h"
#include "base/url.h"
#include "cli/console/report.h"
#include "cli/endpoints/databases.h"
#include "cli/endpoints/prefix_list.h"
#include "cli/endpoints/stores.h"
#include "cli/verbs/summary.h"
#include "cli/verbs/verbs.h"
#include "warehouse/redshift/advice.h"
#include "warehouse/redshift/table_load.h"
#include "warehouse/sct/merged_files.h"

namespace tablehaul {
namespace {

void check_options(const Options& options) {
  const bool executes = !options.execute.empty();
  if (executes && !is_redshift(options.execute))
    throw Error(Cause::usage, "--execute takes a redshift:// URL");
  if (!executes && options.mode != Mode::create && options.mode != Mode::replace)
    throw Error(Cause::usage, fmt::format("--mode {} goes with --execute", name_of(options.mode)));
  if (!options.load.key.empty() && options.mode != Mode::upsert)
    throw Error(Cause::usage, "--key is for --mode upsert");
  if (!options.location.empty() && scheme_of(options.location) != "s3")
    throw Error(Cause::usage, "--location must be in S3");
  if (executes && (scheme_of(options.endpoints.back()) != "s3" || !options.location.empty()))
    throw Error(Cause::usage, "Redshift reads the manifests from DST, so with --execute that must be in S3");
}

class ManifestCommand {
 public:
  explicit ManifestCommand(const Options& options) : options_(options) {}

  void run(const std::stop_token& stop) {
    check_options(options_);
    const std::optional<postgres::Settings> server =
        options_.execute.empty() ? std::nullopt
                                 : std::optional(redshift_settings(options_.execute, options_, stop));
    Location folder = locate(options_.endpoints.back(), options_);
    if (is_pipe(folder)) throw Error(Cause::usage, "DST must be a folder");
    if (!folder.is_folder()) folder.key += '/';
    outcome_["destination"] = folder.url();
    const Locator locator = make_locator(options_);
    const Note note = [this](const std::string& text) { tell(text); };
    std::vector<sct::Table> tables = sct::merge_exports(
        find_prefixes(options_, locator, stop), options_.merge, {.locate = locator, .note = note}, stop);
    const std::string location = location_of(folder);
    for (sct::Table& table : tables) {
      table.copy.url = location + sct::manifest_name(table.copy.table);
      table.copy.apply(options_.redshift.copy);
    }
    sct::write_merged_files(
        tables, folder,
        {.overwrites = options_.overwrites || options_.mode == Mode::replace, .is_dry = options_.dry_run},
        stop);
    summarise(tables, folder);
    for (size_t index = 0; server && index < tables.size(); ++index)
      execute(*server, tables[index].copy, outcome_["tables"][index], stop);
  }

  void fail(const Error& failure) {
    if (outcome_["status"] != "failed") outcome_["error"] = to_json(failure);
    outcome_["status"] = "failed";
    exit_code_ = report_failure(failure);
  }

  VerbOutcome finish() const {
    if (options_.json) print_json(stdout, outcome_);
    return {.exit_code = exit_code_, .rows = rows_, .bytes = bytes_, .rejects = rejects_};
  }

 private:
  void tell(const std::string& text) { add_note(options_, text, outcome_); }

  std::string location_of(const Location& folder) {
    if (!options_.location.empty())
      return locate(options_.location + (options_.location.ends_with('/') ? "" : "/"), options_).url();
    if (scheme_of(folder.url()) == "s3") return folder.url();
    tell(fmt::format(
        "Redshift cannot reach {}, so the scripts have BUCKET to fill in; --location gives the place",
        folder.url()));
    return "s3://BUCKET/";
  }

  void summarise(const std::vector<sct::Table>& tables, const Location& folder) {
    const bool prints = !options_.json && !options_.quiet;
    if (options_.dry_run) outcome_["status"] = "planned";
    size_t width = 0;
    for (const sct::Table& table : tables) width = std::max(width, table.copy.table.shown().size());
    for (const sct::Table& table : tables) {
      std::vector<uint64_t> sizes;
      for (const auto& [url, file] : table.files) sizes.push_back(file.object.size);
      const uint64_t bytes = std::ranges::fold_left(sizes, uint64_t{0}, std::plus());
      bytes_ += bytes;
      const std::vector<std::string> advice = redshift::advise_on_files(sizes, options_.redshift.slices);
      outcome_["tables"].push_back({{"name", table.copy.table.shown()},
                                    {"files", sizes.size()},
                                    {"bytes", bytes},
                                    {"manifest", table.copy.url},
                                    {"sql", table.copy.sql()},
                                    {"advice", advice}});
      if (!prints) continue;
      print_note(fmt::format("{:<{}}  {:>14}  {:>9}", table.copy.table.shown(), width,
                             format_count(sizes.size(), "file"), format_size(bytes)));
      for (const std::string& line : advice) print_note("  " + line);
      if (options_.dry_run && options_.execute.empty()) fmt::print("{};\n", table.copy.sql());
    }
    if (!prints) return;
    print_note(fmt::format(
        "{} the manifest and COPY of {} to {}.{}", options_.dry_run ? "Would write" : "Wrote",
        format_count(tables.size(), "table"), folder.url(),
        options_.redshift.slices ? "" : " With --slices, it tells whether the files suit your cluster."));
  }

  // A table that fails does not stop the others.
  void execute(const postgres::Settings& server, const redshift::CopyStatement& copy, Json& entry,
               const std::stop_token& stop) {
    const std::string name = copy.table.shown();
    try {
      const redshift::TableLoad load{.copy = copy, .mode = options_.mode, .key = options_.load.key};
      const std::optional<redshift::ExistingTable> table = redshift::check_table(server, load, stop);
      if (!table)
        throw Error(Cause::missing, "the table does not exist, and an export does not say its types",
                    "Apply SCT's converted schema first.");
      if (options_.dry_run) {
        entry["statements"] = redshift::rehearse_load(load, table);
        for (const std::string statement : options_.json ? Json::array() : entry["statements"])
          fmt::print("{};\n", statement);
        return;
      }
      report_load(name, redshift::load_table(server, load, table, stop), entry);
    } catch (const Error& failure) {
      // The other tables would fail alike.
      if (stop.stop_requested() ||
          (failure.cause() >= Cause::dns && failure.cause() <= Cause::login && !failure.retry_may_help()))
        throw;
      entry["error"] = to_json(failure);
      fail(Error(failure.cause() == Cause::usage ? Cause::value : failure.cause(),
                 fmt::format("{}: {}", name, failure.what()), failure.remedy())
               .with_details(failure.details()));
    }
  }

  void report_load(const std::string& name, const redshift::Loaded& loaded, Json& entry) {
    rows_ = rows_.value_or(0) + loaded.rows;
    rejects_ += loaded.skipped;
    entry["rows"] = loaded.rows;
    entry["rejects"] = loaded.skipped;
    if (loaded.lost_connection)
      tell(fmt::format(
          "the connection was lost during the commit of {}, but its size confirms that it went through",
          name));
    if (!options_.json && !options_.quiet)
      print_note(fmt::format("Loaded {} into {}.", format_count(loaded.rows, "row"), name));
    if (loaded.skipped == 0) return;
    if (exit_code_ == kExitComplete) exit_code_ = kExitWithRejects;
    print_note(fmt::format("COPY skipped {} of {}:", format_count(loaded.skipped, "row"), name));
    for (const std::string& line : loaded.errors) print_note("    " + line);
  }

  const Options& options_;
  int exit_code_ = kExitComplete;
  std::optional<uint64_t> rows_;
  uint64_t bytes_ = 0;
  uint64_t rejects_ = 0;
  Json outcome_{{"status", "complete"}};
};

}  // namespace

VerbOutcome merge_and_report(const Options& options, const std::stop_token& stop) {
  ManifestCommand command(options);
  try {
    command.run(stop);
  } catch (const std::exception& failure) {
    command.fail(as_error(failure));
  }
  return command.finish();
}

int run_manifest_verb(const Options& options, const std::stop_token& stop) {
  return merge_and_report(options, stop).exit_code;
}

}  // namespace tablehaul
