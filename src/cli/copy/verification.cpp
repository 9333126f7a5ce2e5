#include "cli/copy/verification.h"

#include <fmt/format.h>

#include <set>

#include "base/quantity.h"
#include "cli/endpoints/databases.h"
#include "cli/endpoints/sources.h"
#include "cli/endpoints/stores.h"
#include "db/load/table_pattern.h"
#include "job/table_name.h"

namespace tablehaul {
namespace {

void say_nothing(const std::string& /*note*/) {}

// What the copy wrote, as a source.
Options reading_back(const Options& options, const std::stop_token& stop) {
  Options back = options;
  back.selection = {};
  back.input = {};
  const std::string& destination = options.endpoints[1];
  if (!is_database(destination)) {
    const Location location = locate_to_read(destination, options);
    if (location.is_folder() && read_manifest(location, stop)) return back;
    back.input.format = options.out_format;
    back.input.dialect = options.out_dialect;
    return back;
  }
  const loading::TablePattern pattern(table_to_load(options));
  if (!pattern.fields().empty())
    throw Error(Cause::usage, "tables that records were routed to cannot be verified as one");
  loading::TableName name = pattern.name_for({});
  name.table = options.load.fold(name.table);
  back.selection.table = parts_of(name);
  if (is_redshift(destination)) back.selection = {.query = select_statement(back.selection, kDoubleQuotes)};
  return back;
}

std::vector<std::string> key_of(const Options& options, const std::stop_token& stop) {
  // The rows are found by a second reading.
  if (is_pipe(options.endpoints[0], options) || is_pipe(options.endpoints[1], options)) return {};
  const std::optional<loading::TableName> table = table_named(options.selection.table);
  if (!options.load.key.empty() || !table || !options.selection.columns.empty()) return options.load.key;
  const loading::Connect connect = connector_of_source(options, stop);
  return connect ? connect(stop)->describe(*table).key : std::vector<std::string>();
}

}  // namespace

Verdict verify_dataset(const Options& options, const std::stop_token& stop) {
  const std::string& endpoint = options.endpoints[0];
  Location folder = is_database(endpoint) ? Location() : locate_to_read(endpoint, options);
  if (!folder.is_folder()) folder.key += '/';
  const std::optional<Manifest> manifest = folder.store ? read_manifest(folder, stop) : std::nullopt;
  if (!manifest)
    throw Error(Cause::missing, "there is no dataset's manifest to verify against",
                "Name a source with --against.");
  Verdict verdict{.columns = manifest->schema.size()};
  std::set<std::string> listed;
  for (const Part& part : manifest->parts) {
    verdict.source_rows += part.rows;
    listed.insert(folder.key + part.path);
  }
  for (const ObjectInfo& object : folder.store->list(folder.key, stop, Depth::one)) {
    if (object.key.starts_with((folder / kPartPrefix).key) && !listed.contains(object.key))
      verdict.findings.push_back(folder.store->url_of(object.key) +
                                 " is not in the manifest, and a load of the folder would take it in");
  }
  Rejects none;
  verdict.destination_rows = count_every_row(
      *make_source(endpoint, options, {.rejects = &none, .note = say_nothing}, stop), options.budget, stop);
  if (verdict.source_rows != verdict.destination_rows)
    verdict.findings.push_back(fmt::format("the manifest has {}, and the parts {}",
                                           format_count(verdict.source_rows, "row"),
                                           format_count(verdict.destination_rows)));
  return verdict;
}

Verdict verify_copy(const Options& options, const std::stop_token& stop) {
  const Options back = reading_back(options, stop);
  loading::LoadOptions naming = options.load;
  naming.rules = options.input.rules;
  return compare_sources(
      {.source =
           [&](Rejects& none) {
             return make_source(options.endpoints[0], options, {.rejects = &none, .note = say_nothing}, stop);
           },
       .destination =
           [&](Rejects& none) {
             return make_source(options.endpoints[1], back,
                                {.rejects = &none, .note = say_nothing, .is_destination = true}, stop);
           },
       .key = key_of(options, stop),
       .naming = std::move(naming),
       .budget = options.budget},
      stop);
}

}  // namespace tablehaul
