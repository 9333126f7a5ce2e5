#include "cli/copy/planned_copy.h"

#include <algorithm>

#include "base/url.h"
#include "table/value_hash.h"

namespace tablehaul {
namespace {

// A cluster's tasks are many, and all should have work until the end.
constexpr size_t kUnitsForEachWorker = 4;

std::unique_ptr<Origin> origin_of(const CopySetup& setup, const PlannedCopy::Role& role, const Slots& slots,
                                  const std::stop_token& stop) {
  const Options& options = setup.options;
  const Splitting splitting{
      .units = options.units.value_or(kUnitsForEachWorker * slots.count() *
                                      (role.is_shared ? options.cluster.shards : 1)),
      .column = options.split_by,
      .is_per_range = options.is_per_range,
      .must_outlive_run = role.is_shared,
      // A table can still be loaded over many connections, and a job has other tables to go on with.
      .is_required = !options.split_by.empty() || (!setup.is_table() && role.round.empty()),
      .watermark = options.watermark};
  const MakeSource make_source = [&setup, stop](const std::optional<Selection>& selection, Rejects& rejects) {
    return setup.make_source(selection, rejects, stop);
  };
  if (!is_database(options.endpoints[0]))
    return make_files_origin(make_source, splitting, setup.most_rejects(), stop);
  const std::string database = describe_database(options.endpoints[0]);
  return make_database_origin({.selection = options.selection,
                               .splitting = splitting,
                               .connect = connector_of_source(options, stop),
                               .make_source = make_source,
                               .may_repeat_rows = options.mode == Mode::upsert,
                               .database = database.substr(database.find('@') + 1),
                               .note = setup.note},
                              stop);
}

}  // namespace

std::map<std::string, std::string> fingerprints_of(const Options& options) {
  static constexpr auto kFree =
      std::to_array<std::string_view>({"parallel", "units", "threads", "memory", "quiet", "json", "restart",
                                       "max-rejects", "store-timeout", "batch-size"});
  const std::string& source = options.endpoints[0];
  std::map<std::string, std::string> texts{
      {"the source", is_database(source) ? describe_database(source) : source.substr(0, source.find("?s"))}};
  for (const auto& [name, value] : options.typed) {
    // A quick hash of a password could be undone, and the password may change.
    if (name == "execute" && is_redshift(value) && mask_secrets(value) != value)
      texts["--execute"] = describe_database(value);
    else if (!std::ranges::contains(kFree, name) && !name.ends_with("password-file") &&
             !name.ends_with("token-file"))
      texts["--" + name] += (name == "schema" ? options.input.schema_text : value) + "\n";
  }
  for (auto& [name, text] : texts) text = fingerprint(text);
  return texts;
}

PlannedCopy::PlannedCopy(CopySetup& setup, Role role, Slots& slots, const std::stop_token& stop) {
  const Options& options = setup.options;
  const bool has_window = !options.input.window.is_whole();
  if (has_window && (!options.split_by.empty() || !options.watermark.empty()))
    throw Error(Cause::usage,
                "--first-row, --last-row and --commit-batches do not go with --split-by or --watermark");
  if (!options.watermark.empty() && options.mode == Mode::create)
    throw Error(Cause::usage, "--watermark needs --mode append, upsert or replace",
                "The first copy takes every row.");
  if (setup.load) {
    if (!role.session) role.session = std::make_shared<SharedSession>(setup.load->connect, stop);
    landing_ = make_table_landing(*setup.load, role.session, setup.load_report, stop);
  } else {
    landing_ = make_dataset_landing(setup.location, setup.output.value_or(OutputOptions()), stop);
  }
  origin_ = origin_of(setup, role, slots, stop);
  transfer_ = std::make_unique<Transfer>(
      *origin_, *landing_,
      TransferOptions{.mode = options.mode,
                      .fingerprints = fingerprints_of(options),
                      .round = role.round,
                      .splits = role.splits && !has_window,
                      .is_incremental = !options.watermark.empty(),
                      .restarts = options.restarts,
                      .rules = options.input.rules,
                      .window = options.input.window,
                      .makes_row_groups = setup.output && setup.output->budget.makes_row_groups,
                      .allowed_losses = options.allowed_losses,
                      .most_rejects = setup.most_rejects(),
                      .make_rejects = std::bind_front(&CopySetup::make_rejects, &setup),
                      .before = role.before,
                      .note = setup.note},
      slots, stop);
}

}  // namespace tablehaul
