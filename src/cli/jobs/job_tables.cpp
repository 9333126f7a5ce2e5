#include "cli/jobs/job_tables.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/url.h"
#include "cli/endpoints/databases.h"
#include "cli/endpoints/stores.h"
#include "cli/options/option_values.h"
#include "db/load/table_pattern.h"
#include "job/table_name.h"

namespace tablehaul {
namespace {

using loading::TableName;
using loading::TablePattern;

bool is_glob(const std::string& pattern) { return pattern.contains('*') || pattern.contains('?'); }

TableName name_in(const std::string& text) {
  const std::optional<TableName> name = table_named(split_names(text, '.'));
  if (!name)
    throw Error(Cause::usage, fmt::format("a job's table is TABLE or SCHEMA.TABLE, and not {}", text));
  return *name;
}

bool matches(const TableName& name, const TableName& pattern) {
  const auto is_like = [](const std::string& text, const std::string& part) {
    return is_glob(part) ? ::fnmatch(part.c_str(), text.c_str(), FNM_CASEFOLD) == 0
                         : ::strcasecmp(text.c_str(), part.c_str()) == 0;
  };
  return is_like(name.table, pattern.table) &&
         (pattern.schema.empty() || is_like(name.schema, pattern.schema));
}

// A table's name must not climb out of the folder, hide in it, or become a glob.
std::string in_path(const std::string& name) {
  std::string safe;
  for (const char c : name) {
    const bool is_unsafe = std::string_view("/\\%*?[#").contains(c) || (c >= 0 && c < ' ') ||
                           (safe.empty() && is_hidden({&c, 1}));
    safe += is_unsafe ? fmt::format("%{:02X}", c) : std::string(1, c);
  }
  return safe;
}

std::string filled(std::string text, const TableName& name,
                   const std::function<std::string(const std::string&)>& escape) {
  for (size_t at = 0; (at = text.find('{', at)) != std::string::npos;) {
    const std::string_view rest = std::string_view(text).substr(at);
    const bool is_schema = rest.starts_with("{schema}");
    if (!is_schema && !rest.starts_with("{table}")) {
      ++at;
      continue;
    }
    if (is_schema && name.schema.empty())
      throw Error(Cause::usage, fmt::format("{} has no schema for {{schema}}", name.table));
    const std::string value = escape(is_schema ? name.schema : name.table);
    text.replace(at, rest.find('}') + 1, value);
    at += value.size();
  }
  return text;
}

void fill_templates(Settings& settings, const TableName& name) {
  for (Setting& setting : settings) {
    const bool is_path = std::ranges::contains(
        std::to_array<std::string_view>(
            {"source", "destination", "schema", "format-file", "rejects", "stage", "location"}),
        setting.name);
    for (std::string& value : setting.values) {
      if (is_path && !is_database(value)) value = filled(value, name, in_path);
      if (setting.name != "into") continue;
      std::vector<std::string> parts = split_names(value, '.');
      for (std::string& part : parts) part = filled(part, name, TablePattern::escape);
      value = kDoubleQuotes.names(parts, ".");
    }
  }
}

JobTable table_of(const JobFile& job, const TableName& name, const std::vector<TableName>& patterns) {
  JobTable table{.name = name.shown(), .settings = job.defaults};
  for (size_t index = 0; index < patterns.size(); ++index) {
    if (matches(name, patterns[index]))
      std::ranges::copy(job.tables[index].settings, std::back_inserter(table.settings));
  }
  const auto value_of = [&](std::string_view key, const std::string& otherwise) {
    const Setting* setting = find_setting(table.settings, key);
    return setting == nullptr ? otherwise : fmt::to_string(fmt::join(setting->values, ","));
  };
  table.verb = value_of("verb", "copy");
  table.verifies = yes_or_no(value_of("verify", "no"));
  if (table.verb == "copy") {
    if (is_database(value_of("source", "")) && value_of("query", "").empty() && value_of("table", "").empty())
      table.settings.push_back({.name = "table", .values = {kDoubleQuotes.names(parts_of(name), ".")}});
    if (is_database(value_of("destination", "")) && value_of("into", "").empty())
      table.settings.push_back({.name = "into", .values = {"{table}"}});
    fill_templates(table.settings, name);
  }
  table.options = options_from(table.settings, table.verb);
  const Options& options = table.options;
  const auto refuse_if = [&](bool is_wrong, std::string_view problem) {
    if (is_wrong) throw Error(Cause::usage, fmt::format("{} {}", table.name, problem));
  };
  for (const std::string& endpoint : options.endpoints) {
    refuse_if(endpoint.empty(), "needs a source and a destination");
    refuse_if(is_pipe(endpoint, options), "has a pipe at one end, and a job must be able to run again");
  }
  refuse_if(
      table.verifies && (table.verb != "copy" || (options.mode == Mode::append && options.watermark.empty())),
      "cannot be verified, which takes a copy that holds only its source's rows");
  const RecordRules& rules = options.input.rules;
  refuse_if(table.verifies && (!options.allowed_losses.empty() || rules.null_marker || rules.newline ||
                               !rules.substitutes.empty()),
            "cannot be verified, since its options change values");
  refuse_if(options.mode == Mode::append && (is_redshift(options.endpoints[1]) || table.verb == "manifest"),
            "appends to Redshift, which a resumed job could do twice");
  return table;
}

std::vector<TableName> patterns_in(const std::vector<std::string>& texts) {
  std::vector<TableName> patterns;
  for (const std::string& text : texts) patterns.push_back(name_in(text));
  return patterns;
}

}  // namespace

std::string place_of(const JobTable& table) {
  const std::string& destination = table.options.endpoints[1];
  return is_database(destination)
             ? fmt::format("{} in {}", fold_case(fmt::to_string(fmt::join(table.options.load.into, "."))),
                           describe_database(destination))
             : mask_secrets(destination);
}

std::vector<SourceTable> list_source_tables(const JobFile& job, const std::stop_token& stop) {
  const std::optional<Catalog> catalog = known_catalog(connector_of_source(access_options(job), stop), stop);
  if (!catalog) return {};
  std::vector<SourceTable> listed;
  for (const Catalog::Table& table : catalog->tables())
    listed.push_back(
        {.schema = table.name.schema, .name = table.name.table, .bytes = table.bytes, .id = table.id});
  return listed;
}

std::vector<JobTable> choose_tables(const JobFile& job, const std::vector<SourceTable>& listed) {
  std::vector<TableName> entries;
  for (const JobFile::Entry& entry : job.tables) entries.push_back(name_in(entry.pattern));
  std::vector<TableName> wanted = entries;
  std::ranges::copy(patterns_in(job.values_of("include")), std::back_inserter(wanted));
  const std::vector<TableName> excluded = patterns_in(job.values_of("exclude"));
  std::map<TableName, std::optional<uint64_t>> chosen;
  std::map<TableName, uint64_t> inherited;
  for (const TableName& pattern : wanted) {
    bool is_found = false;
    for (const SourceTable& table : listed) {
      if (!matches({table.schema, table.name}, pattern)) continue;
      chosen[{table.schema, table.name}] = table.bytes;
      if (table.id != 0 && is_glob(pattern.shown())) inherited[{table.schema, table.name}] = table.id;
      is_found = true;
    }
    // It may be a view, a query, files, or in a database that we cannot list.
    if (!is_found && !is_glob(pattern.shown())) chosen.try_emplace(pattern);
    if (!is_found && is_glob(pattern.shown()))
      throw Error(Cause::missing, fmt::format("no table of the source matches {}", pattern.shown()),
                  "Only SQL Server, PostgreSQL and SQLite can be listed.");
  }
  std::vector<JobTable> tables;
  std::map<std::string, std::string> places;
  for (const auto& [name, bytes] : chosen) {
    if (std::ranges::any_of(excluded, std::bind_front(matches, name))) continue;
    JobTable& table = tables.emplace_back(table_of(job, name, entries));
    table.bytes = bytes;
    // Its heirs are tables of their own.
    if (inherited.contains(name) && table.options.selection.query.empty())
      table.options.selection =
          narrowed(table.options.selection, fmt::format("tableoid = {}", inherited[name]));
    if (const auto [other, is_new] = places.try_emplace(place_of(table), table.name); !is_new)
      throw Error(
          Cause::usage,
          fmt::format("{} and {} would both be written to {}", other->second, table.name, other->first),
          "Put {schema} and {table} in the destination, or in into.");
  }
  if (tables.empty()) throw Error(Cause::usage, "the job excludes all of its tables");
  std::ranges::stable_sort(tables, std::greater(),
                           [](const JobTable& table) { return table.bytes.value_or(UINT64_MAX); });
  return tables;
}

}  // namespace tablehaul
