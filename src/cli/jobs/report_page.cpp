// The page has no script, and its policy lets it load nothing.

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/quantity.h"
#include "cli/jobs/job_outcome.h"

namespace tablehaul {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr std::string_view kStyle = R"(
body { font: 15px/1.4 system-ui, sans-serif; color: #1c2330; max-width: 78rem; margin: 2rem auto; padding: 0 1rem; }
h1 { margin-bottom: .2rem; } h2 { font-size: 1.1rem; margin-top: 1.8rem; }
table { border-collapse: collapse; width: 100%; }
th, td { text-align: left; vertical-align: top; padding: .35rem .6rem; border-bottom: 1px solid #d8dde6; }
td:first-child { overflow-wrap: break-word; max-width: 22rem; }
.notes { overflow-wrap: anywhere; white-space: pre-line; }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
.done, .complete { color: #17663a; } .failed, .unfinished { color: #b3261e; font-weight: 600; }
svg { width: 100%; height: auto; } rect { fill: #3566b0; } text { font-size: 12px; fill: #4a5568; } line { stroke: #d8dde6; }
)";

std::string as_text(std::string_view text) {
  std::string safe;
  for (const char c : text)
    safe += std::string_view("&<>\"'").contains(c) ? fmt::format("&#{};", int{c}) : std::string(1, c);
  return safe;
}

// Each unit's rows are spread evenly over its time.
std::string chart_of(const std::vector<TableOutcome>& tables) {
  constexpr size_t kBars = 100;
  constexpr double kHeight = 150;
  TableOutcome all;
  for (const TableOutcome& table : tables)
    std::ranges::copy(table.record.units, std::back_inserter(all.record.units));
  const UnitRecord sum = all.total();
  if (sum.rows == 0 || sum.end <= sum.start) return "<p>No rows have been counted.</p>";
  const double step = (sum.end - sum.start) / kBars;
  std::array<double, kBars> rates{};
  for (const UnitRecord& unit : all.record.units) {
    for (size_t bar = 0; bar < kBars && unit.end > unit.start; ++bar) {
      const double from = sum.start + step * static_cast<double>(bar);
      rates.at(bar) += std::max(0.0, std::min(unit.end, from + step) - std::max(unit.start, from)) /
                       (unit.end - unit.start) * static_cast<double>(unit.rows) / step;
    }
  }
  const double peak = std::max(1.0, std::ranges::max(rates));
  std::string bars;
  for (size_t bar = 0; const double rate : rates)
    bars += fmt::format(R"(<rect x="{}" y="{:.1f}" width="11" height="{:.1f}"/>)", 12 * bar++,
                        20 + kHeight * (1 - rate / peak), kHeight * rate / peak);
  return fmt::format(
      R"(<svg viewBox="0 0 1200 192" role="img" aria-label="Rows a second, over time"><line x1="0" x2="1200" y1="20" y2="20"/>)"
      R"(<text y="14">{} rows/s</text>{}<text y="187">start</text><text x="1200" y="187" text-anchor="end">{}</text></svg>)"
      "\n<p>Over all tables, the limit was the {}.</p>",
      format_count(static_cast<uint64_t>(peak)), bars, format_duration(Seconds(sum.end - sum.start)),
      all.limit());
}

std::string row_of(const TableOutcome& table) {
  const UnitRecord sum = table.total();
  std::vector<std::string> notes = table.losses();
  for (const std::string& change : sum.changes) notes.push_back("Column " + change);
  if (table.failure) {
    notes.emplace_back(table.failure->what());
    std::ranges::copy(table.failure->details(), std::back_inserter(notes));
  }
  const std::string& verification = table.record.verification;
  return fmt::format(
      R"(<tr><td>{0}<td class="{1}">{1}<td class="number">{2}<td class="number">{3}<td class="number">{4}<td class="number">{5})"
      R"(<td>{6}<td>{7}<td>{8}<td class="notes">{9})"
      "\n",
      as_text(table.name), table.state_name(), table.shown_rows(), format_size(sum.bytes),
      format_duration(Seconds(sum.end - sum.start)), format_count(sum.rejects),
      as_text(table.record.consistency), table.limit(),
      verification.empty() ? "not run" : as_text(verification),
      as_text(fmt::to_string(fmt::join(notes, "\n"))));
}

}  // namespace

bool starts_as_report(std::string_view start) {
  return start.starts_with("<!DOCTYPE html>") && start.contains(": tablehaul report</title>");
}

std::string JobOutcome::to_html() const {
  std::string rows;
  for (const TableOutcome& table : tables) rows += row_of(table);
  const auto count = [&](auto test) {
    return format_count(static_cast<uint64_t>(std::ranges::count_if(tables, test)));
  };
  return fmt::format(
      R"(<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}: tablehaul report</title><style>{1}</style>
<h1>{0}</h1>
<p><span class="{2}">The job is {2}.</span> Of {3}, {4} done and {5} verified{6}. Written at {7:%F %R} UTC by tablehaul {8}.</p>
<h2>Throughput</h2>
{9}
<h2>Tables</h2>
<table><thead><tr><th>Table<th>Status<th class="number">Rows<th class="number">Bytes<th class="number">Time<th class="number">Rejects
<th>Consistency<th>Limit<th>Verification<th>Losses, schema changes and failures</thead>
{10}</table></html>
)",
      as_text(name), kStyle, is_complete ? "complete" : "unfinished", format_count(tables.size(), "table"),
      count([](const TableOutcome& table) { return table.state == TableOutcome::State::done; }),
      count([](const TableOutcome& table) { return table.record.verification == kVerified; }), with_rows(),
      std::chrono::system_clock::now(), TABLEHAUL_VERSION, chart_of(tables), rows);
}

}  // namespace tablehaul
