#include "cli/endpoints/redshift_endpoint.h"

#include <fmt/format.h>

#include "base/system.h"
#include "base/url.h"
#include "cli/endpoints/databases.h"
#include "cli/endpoints/file_output.h"
#include "cli/endpoints/stores.h"
#include "cli/endpoints/warehouses.h"

namespace tablehaul {
namespace {

void check_options(const Options& options) {
  const loading::LoadOptions& load = options.load;
  if (scheme_of(options.stage) != "s3")
    throw Error(Cause::usage, "Redshift loads from S3, so it needs --stage s3://bucket/folder/");
  table_to_load(options);  // throws if none is named
  if (options.target.value_or(warehouse::Target::redshift) != warehouse::Target::redshift ||
      !options.location.empty())
    throw Error(Cause::usage, "--for and --location are for files, and the destination is Redshift");
  check_key_option(options);
  const bool routes =
      std::ranges::any_of(load.into, [](const std::string& name) { return name.contains('{'); });
  if (routes || load.drifts || !load.default_types.empty() || load.is_all_text || !load.keeps_nulls ||
      !load.keeps_identity || load.batch_rows || load.connections > 1 || load.hints != loading::BulkHints() ||
      load.external != loading::ExternalPlace() || !options.input.rules.substitutes.empty()) {
    throw Error(Cause::usage,
                "of the options for tables, Redshift takes only --key, --map and --fold-names, and no "
                "{field} in --into",
                "One COPY loads one table, in parallel by itself.");
  }
}

}  // namespace

redshift::StagedLoad make_staged_load(const Options& given, const std::stop_token& stop) {
  check_options(given);
  Options options = given;
  options.target = warehouse::Target::redshift;
  options.mode = Mode::create;
  const Location stage = locate(
      fmt::format("{}{}tablehaul-{}/", given.stage, given.stage.ends_with('/') ? "" : "/", unique_id()),
      options);
  redshift::StagedLoad load{.server = redshift_settings(given.endpoints[1], given, stop),
                            .options = given.load,
                            .stage = stage,
                            .output = output_options(stage, options),
                            .place = placement_for(options, stage, "", /*is_dataset=*/true),
                            .copy = given.redshift.copy,
                            .is_dry = given.dry_run};
  load.options.mode = given.mode;
  load.place.table = load.options.fold(load.place.table);
  return load;
}

}  // namespace tablehaul
