#include "cli/jobs/job_outcome.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/quantity.h"
#include "base/text.h"
#include "cli/copy/copy_summary.h"

namespace tablehaul {

std::string_view TableOutcome::state_name() const {
  return std::to_array<std::string_view>({"waiting", "started", "done", "failed"})
      .at(static_cast<size_t>(state));
}

UnitRecord TableOutcome::total() const {
  UnitRecord sum;
  Losses losses;
  for (const UnitRecord& unit : record.units) {
    sum.rows += unit.rows;
    sum.bytes += unit.bytes;
    sum.rejects += unit.rejects;
    sum.start = sum.start == 0 ? unit.start : std::min(sum.start, unit.start);
    sum.end = std::max(sum.end, unit.end);
    sum.reading += unit.reading;
    sum.working += unit.working;
    sum.writing += unit.writing;
    losses.add(unit.counts);
    std::ranges::copy(unit.changes, std::back_inserter(sum.changes));
  }
  sum.counts = losses.counts();
  return sum;
}

std::string TableOutcome::shown_rows() const { return counts_rows ? format_count(total().rows) : ""; }

std::string_view TableOutcome::limit() const {
  const UnitRecord sum = total();
  const double most = std::max({sum.reading, sum.working, sum.writing});
  return most == 0 ? "" : most == sum.reading ? "source" : most == sum.working ? "CPU" : "destination";
}

std::vector<std::string> TableOutcome::losses() const {
  Losses losses;
  losses.add(total().counts);
  Json unused;
  return summarise_counts(losses, unused);
}

std::string JobOutcome::with_rows() const {
  if (std::ranges::none_of(tables, &TableOutcome::counts_rows)) return "";
  uint64_t rows = 0;
  for (const TableOutcome& table : tables) rows += table.total().rows;
  return ", with " + format_count(rows, "row");
}

Json JobOutcome::to_json() const {
  const bool has_failed = std::ranges::contains(tables, TableOutcome::State::failed, &TableOutcome::state);
  Json json{{"job", name},
            {"status", has_failed    ? "failed"
                       : is_complete ? "complete"
                                     : "unfinished"},
            {"tables", Json::array()}};
  for (const TableOutcome& table : tables) {
    const UnitRecord sum = table.total();
    Json& entry = json["tables"].emplace_back(Json{{"name", table.name},
                                                   {"status", table.state_name()},
                                                   {"units", table.planned_units},
                                                   {"units_done", table.record.units.size()},
                                                   {"rows", sum.rows},
                                                   {"bytes", sum.bytes},
                                                   {"seconds", rounded_seconds(sum.end - sum.start)},
                                                   {"rejects", sum.rejects},
                                                   {"consistency", table.record.consistency},
                                                   {"changes", sum.changes},
                                                   {"verification", table.record.verification},
                                                   {"limit", table.limit()}});
    Losses losses;
    losses.add(sum.counts);
    summarise_counts(losses, entry);
    if (table.failure) entry["error"] = tablehaul::to_json(*table.failure);
  }
  return json;
}

std::string JobOutcome::to_text() const {
  size_t width = 5;
  for (const TableOutcome& table : tables) width = std::max(width, visible(table.name).size());
  std::string text =
      fmt::format("{:<{}}  {:<8}{:>12}{:>18}{:>12}\n", "table", width, "status", "units", "rows", "bytes");
  for (const TableOutcome& table : tables) {
    const UnitRecord sum = table.total();
    text += fmt::format("{:<{}}  {:<8}{:>12}{:>18}{:>12}\n", visible(table.name), width, table.state_name(),
                        fmt::format("{}/{}", table.record.units.size(), table.planned_units),
                        table.shown_rows(), format_size(sum.bytes));
  }
  return text;
}

}  // namespace tablehaul
