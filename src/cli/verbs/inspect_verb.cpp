#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "cli/console/report.h"
#include "cli/endpoints/sources.h"
#include "cli/verbs/format_file_maker.h"
#include "cli/verbs/verbs.h"
#include "table/column_text.h"

namespace tablehaul {
namespace {

using Grid = std::vector<std::vector<std::string>>;

// Columns of the terminal, counting East Asian characters and emoji as two.
size_t width_of(std::string_view text) {
  size_t width = 0;
  for (const char c : text) {
    const auto byte = static_cast<uint8_t>(c);
    if (!continues_character(c)) width += (byte >= 0xE3 && byte <= 0xED) || byte >= 0xF0 ? 2 : 1;
  }
  return width;
}

// The first row is the heading.
void print_grid(const Grid& grid) {
  std::vector<size_t> widths(grid.front().size());
  for (const auto& row : grid)
    std::ranges::transform(row, widths, widths.begin(),
                           [](auto& cell, size_t most) { return std::max(most, width_of(cell)); });
  std::string text = "\n";
  for (size_t line = 0; line <= grid.size(); ++line) {
    for (size_t column = 0; column < widths.size(); ++column) {
      const std::string cell =
          line == 1 ? std::string(widths[column], '-') : grid[line == 0 ? 0 : line - 1][column];
      text += cell + std::string(widths[column] - width_of(cell) + 2, ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
  }
  fmt::print("{}", text);
}

Json first_rows(Reader& reader, size_t count, Losses& losses, Rejects& rejects) {
  Json rows = Json::array();
  Batch batch;
  Column scratch;
  for (const std::unique_ptr<Chunk> chunk = reader.make_chunk(losses);
       rows.size() < count && chunk->read(16 * kKiB);) {
    while (rows.size() < count && chunk->decode(batch)) {
      const size_t first = rows.size();
      for (const Column& column : batch.columns) {
        const Column& text = as_text(column, scratch);
        for (size_t row = 0; row < std::min(batch.rows, count - first); ++row)
          rows[first + row].push_back(text.is_null(row) ? Json() : Json(text.bytes_at(row)));
      }
    }
    for (const Reject& reject : std::exchange(chunk->rejected, {})) rejects.add(reject);
  }
  return rows;
}

// Quotes show what would otherwise be invisible, or look like NULL.
std::string cell_text(const Json& value) {
  if (value.is_null()) return "NULL";
  const std::string text = value;
  const std::string shown = excerpt(text);
  return text.empty() || text == "NULL" || text != trim(text) ? "'" + shown + "'" : shown;
}

void print_report(const Json& report) {
  for (const auto& [name, value] : report.items()) {
    if (value.is_string()) fmt::print("{:<16}{}\n", name, value.get<std::string>());
  }
  Grid columns{{"column", "type", "in the source"}};
  Grid rows(1);
  for (const Json& column : report["columns"]) {
    rows[0].push_back(excerpt(column["name"].get<std::string>()));
    columns.push_back({rows[0].back(), column["type"],
                       column["source_type"].get<std::string>() + (column["nullable"] ? "" : " not null")});
  }
  for (const Json& row : report["first_rows"])
    std::ranges::transform(row, std::back_inserter(rows.emplace_back()), cell_text);
  print_grid(columns);
  print_grid(rows);
}

Json inspect(const Options& options, const std::stop_token& stop) {
  Rejects rejects(UINT64_MAX, std::nullopt, print_note);
  const std::unique_ptr<Source> source = make_source(
      options.endpoints[0], options, {.infers_types = true, .rejects = &rejects, .note = print_note}, stop);
  const Plan plan = source->plan(stop);
  Json report{{"source", source->describe()}};
  for (const auto& [name, value] : plan.details) report[name] = value;
  const std::unique_ptr<Reader> reader = source->open(plan.units.front(), stop);
  report["columns"] = Json::array();
  for (const Field& field : reader->schema()) {
    report["columns"].push_back({{"name", field.name},
                                 {"type", name_of(field.type)},
                                 {"nullable", field.nullable},
                                 {"source_type", field.source_type}});
  }
  if (!options.format_file_to_write.empty()) make_format_file(options, reader->schema(), stop);
  Losses losses;
  for (const Loss loss : options.allowed_losses) losses.allow(loss);
  report["first_rows"] = first_rows(*reader, options.rows_to_show, losses, rejects);
  return report;
}

}  // namespace

int run_inspect_verb(const Options& options, const std::stop_token& stop) {
  try {
    const Json report = inspect(options, stop);
    options.json ? print_json(stdout, report) : print_report(report);
    return kExitComplete;
  } catch (const std::exception& thrown) {
    if (options.json) print_failure_as_json(as_error(thrown));
    return report_failure(as_error(thrown));
  }
}

}  // namespace tablehaul
