#include "job/table_plan.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/quantity.h"

namespace tablehaul {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Watermark, column, source, value, value_hash, key, columns, ties)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Division, column, bounds, units, consistency, outlives_run)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TablePlan, id, round, options, source_state, destination_state, division,
                                   from, to)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UnitRecord, rows, bytes, parts, rejects, counts, consistency, start, end,
                                   reading, working, writing, manifest, changes, tie_columns, ties)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableRecord, round, options, consistency, units, verification, files,
                                   awaits_sql)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceTable, schema, name, bytes, id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobRecord, round, is_complete, tables)

constexpr int kFormatVersion = 1;
constexpr size_t kMostTies = 1'000'000;

void check_tie_count(size_t count, const std::string& column) {
  if (count > kMostTies)
    throw Error(
        Cause::value,
        fmt::format("more than {} have the highest value of \"{}\"", format_count(kMostTies, "row"), column),
        "Choose a finer column for --watermark.");
}

Watermark reached_by(const TablePlan& plan, std::span<const UnitRecord> units) {
  Watermark reached = plan.to;
  reached.columns = units.front().tie_columns;
  reached.ties.clear();
  for (const UnitRecord& unit : units)
    reached.ties.insert(reached.ties.end(), unit.ties.begin(), unit.ties.end());
  check_tie_count(reached.ties.size(), reached.column);
  return reached;
}

std::string consistency_of(const TablePlan& plan, std::span<const UnitRecord> units) {
  return units.size() == 1 ? units.front().consistency : plan.division.consistency;
}

template <class Record>
std::string to_text(const Record& record) {
  nlohmann::json json = record;
  json["format_version"] = kFormatVersion;
  return json.dump(-1, ' ', /*ensure_ascii=*/true);
}

template <class Record>
Record from_text(const std::string& text, const std::string& place) {
  try {
    const auto json = nlohmann::json::parse(text);
    if (json.at("format_version") != kFormatVersion)
      throw std::invalid_argument("its format_version needs a later tablehaul");
    return json.get<Record>();
  } catch (const std::exception& problem) {
    throw Error(Cause::value,
                fmt::format("a record of an earlier run, in {}, is not usable: {}", place, problem.what()));
  }
}

template std::string to_text(const Watermark&);
template std::string to_text(const TablePlan&);
template std::string to_text(const UnitRecord&);
template std::string to_text(const TableRecord&);
template std::string to_text(const JobRecord&);
template Watermark from_text(const std::string&, const std::string&);
template TablePlan from_text(const std::string&, const std::string&);
template UnitRecord from_text(const std::string&, const std::string&);
template TableRecord from_text(const std::string&, const std::string&);
template JobRecord from_text(const std::string&, const std::string&);

}  // namespace tablehaul
