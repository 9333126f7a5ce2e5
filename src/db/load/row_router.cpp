#include "db/load/row_router.h"

#include <fmt/format.h>

#include <algorithm>

#include "db/load/table_writer.h"
#include "table/column_text.h"

namespace tablehaul::loading {

void RowRouter::forget() {
  known_.clear();
  routes_.clear();
}

const Column* RowRouter::column_of(const Batch& batch, const std::string& field, Column& scratch) const {
  std::optional<size_t> index = planner_.position_of(field);
  if (const auto late = std::ranges::find(batch.late_fields, field, &Field::name);
      !index && late != batch.late_fields.end())
    index = planner_.schema().size() + static_cast<size_t>(late - batch.late_fields.begin());
  if (index) return &as_text(batch.columns[*index], scratch);
  scratch.reset_to_absent(batch.rows);
  return &scratch;
}

std::optional<RowProblem> RowRouter::fault_in(size_t row, const TableName& name) const {
  std::optional<std::string> fault = session_.fault_in_name(options_.fold(name.table));
  if (!fault && !name.schema.empty()) fault = session_.fault_in_name(name.schema);
  // A value must not turn the table into a temporary one, one of ours, or a folder outside the location.
  if (name.table.starts_with('#') || to_lower(name.table).starts_with(kOwnPrefix) || name.schema == "temp" ||
      name.schema.starts_with("pg_"))
    fault = "is reserved";
  if (options_.creates_external() &&
      (name.table.find_first_of("/\\") != std::string::npos || name.table.starts_with('.')))
    fault = "cannot be that of a folder";
  if (!fault) return std::nullopt;
  return RowProblem{.row = row,
                    .column = planner_.pattern().fields().front(),
                    .reason = fmt::format("the table's name '{}' {}", excerpt(name.shown(), 80), *fault),
                    .remedy = "Mend the record, or change --into."};
}

bool RowRouter::route(const Batch& batch, bool has_turn, std::vector<uint32_t>& route_of_row,
                      std::vector<RowProblem>& problems) {
  const std::vector<std::string>& fields = planner_.pattern().fields();
  route_of_row.assign(batch.rows, 0);
  if (fields.empty()) {
    if (routes_.empty()) routes_.push_back(planner_.look(""));
    return true;
  }
  scratch_.resize(fields.size());
  std::vector<const Column*> columns;
  for (size_t index = 0; index < fields.size(); ++index)
    columns.push_back(column_of(batch, fields[index], scratch_[index]));
  std::vector<std::string_view> values(fields.size());
  for (size_t row = 0; row < batch.rows; ++row) {
    std::ranges::transform(columns, values.begin(),
                           [&](const Column* column) { return column->bytes_at(row); });
    std::string_view key = values.front();
    if (values.size() > 1) {
      joined_.clear();
      for (const std::string_view value : values)
        joined_.append(value).push_back('\xFF');  // which no text holds
      key = joined_;
    }
    if (const auto found = known_.find(key); found != known_.end()) [[likely]] {
      route_of_row[row] = found->second;
      continue;
    }

    const TableName name = planner_.pattern().name_for(values);
    std::optional<RowProblem> problem = fault_in(row, name);
    if (const auto blank =
            std::ranges::find_if(values, [](std::string_view value) { return trim(value).empty(); });
        blank != values.end()) {
      problem = RowProblem{.row = row,
                           .column = fields[static_cast<size_t>(blank - values.begin())],
                           .reason = "the field names the table, but the record has no value for it",
                           .remedy = "Mend the record, or check the name in --into."};
    }
    if (problem) {
      problems.push_back(*std::move(problem));
      route_of_row[row] = kNowhere;
      continue;
    }
    TablePlanner::Route route = planner_.look(std::string(key));
    if (route.table == nullptr) {
      if (!has_turn) return false;
      route.table = &planner_.add_route(std::string(key), name, [&](const TableName& wanted) {
        return sender_.idle_session().describe(wanted);
      });
      route.layout = route.table->layout;
      if (route.table->rows == 0) TableWriter(sender_.idle_session(), options_, *route.table).check_mode();
    }
    route_of_row[row] = known_[std::string(key)] = static_cast<uint32_t>(routes_.size());
    routes_.push_back(route);
  }
  return true;
}

}  // namespace tablehaul::loading
