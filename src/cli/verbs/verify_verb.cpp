#include <fmt/format.h>

#include <set>

#include "cli/console/report.h"
#include "cli/endpoints/endpoints.h"
#include "cli/verbs/verbs.h"
#include "cli/verbs/verification.h"
#include "dataset/dataset_destination.h"
#include "db/load/table_pattern.h"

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
  if (options.load.into.empty() && options.selection.table.empty())
    throw Error(Cause::usage, "a database needs --into, to name the table");
  const loading::TablePattern pattern(
      options.load.into.empty() ? std::vector{loading::TablePattern::escape(options.selection.table.back())}
                                : options.load.into);
  if (!pattern.fields().empty())
    throw Error(Cause::usage, "tables that records were routed to cannot be verified as one");
  const loading::TableName name = pattern.name_for({});
  if (!name.schema.empty()) back.selection.table.push_back(name.schema);
  back.selection.table.push_back(options.load.fold(name.table));
  if (is_redshift(destination)) back.selection = {.query = select_statement(back.selection, kDoubleQuotes)};
  return back;
}

std::vector<std::string> key_of(const Options& options, const std::stop_token& stop) {
  const auto is_stream = [&](const std::string& endpoint) {
    return !is_database(endpoint) && is_pipe(locate_to_read(endpoint, options));
  };
  if (std::ranges::any_of(options.endpoints, is_stream)) return {};  // the rows are found by a second reading
  const std::vector<std::string>& table = options.selection.table;
  if (!options.load.key.empty() || table.empty() || table.size() > 2 || !options.selection.columns.empty())
    return options.load.key;
  const loading::Connect connect = connector_of_source(options, stop);
  return connect ? connect(stop)
                       ->describe({.schema = table.size() == 2 ? table.front() : "", .table = table.back()})
                       .key
                 : std::vector<std::string>();
}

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
    if (object.key.starts_with(folder.key + "part-") && !listed.contains(object.key))
      verdict.findings.push_back(folder.store->url_of(object.key) +
                                 " is not in the manifest, and a load of the folder would take it in");
  }
  Rejects none(0, std::nullopt, nullptr);
  verdict.destination_rows = count_every_row(
      *make_source(endpoint, options, {.rejects = &none, .note = say_nothing}, stop), options.budget, stop);
  if (verdict.source_rows != verdict.destination_rows)
    verdict.findings.push_back(fmt::format("the manifest has {}, and the parts {}",
                                           format_count(verdict.source_rows, "row"),
                                           format_count(verdict.destination_rows)));
  return verdict;
}

}  // namespace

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

int run_verify_verb(const Options& given, const std::stop_token& stop) {
  Options options = given;
  if (!options.against.empty()) options.endpoints.insert(options.endpoints.begin(), options.against);
  Verdict verdict;
  try {
    verdict = options.against.empty() ? verify_dataset(options, stop) : verify_copy(options, stop);
  } catch (const Error& failure) {
    if (options.json) print_json(stdout, {{"status", "failed"}, {"error", to_json(failure)}});
    throw;
  }
  if (options.json) {
    print_json(stdout, {{"status", verdict.findings.empty() ? "same" : "different"},
                        {"source_rows", verdict.source_rows},
                        {"rows", verdict.destination_rows},
                        {"columns", verdict.columns},
                        {"differing_columns", verdict.differing_columns},
                        {"findings", verdict.findings}});
  }
  if (!verdict.findings.empty())
    throw Error(Cause::value, fmt::format("the destination differs from its {}",
                                          options.against.empty() ? "manifest" : "source"))
        .with_details(verdict.findings);
  if (!options.json)
    print_note(fmt::format("Verified {} of {}.", format_count(verdict.source_rows, "row"),
                           format_count(verdict.columns, "column")));
  return kExitComplete;
}

}  // namespace tablehaul
