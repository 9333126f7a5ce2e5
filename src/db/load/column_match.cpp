#include "db/load/column_match.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/quantity.h"

namespace tablehaul::loading {
namespace {

using Matches = std::vector<std::optional<size_t>>;

// Unnamed columns are called column1, column2 and so on.
bool lacks_names(const Schema& fields) {
  return !fields.empty() && std::ranges::all_of(
                                fields,
                                [](std::string_view name) {
                                  return name.starts_with("column") && parse_unsigned(name.substr(6));
                                },
                                &Field::name);
}

// A file may hold the columns that can be written, those less the identity, or all of them as bcp exports
// them.
Matches match_by_position(size_t count, const TargetTable& table) {
  std::array<Matches, 3> choices;
  for (size_t index = 0; const TargetColumn& column : table.columns) {
    if (!column.is_generated) choices[0].emplace_back(index);
    if (!column.is_generated && !column.is_identity) choices[1].emplace_back(index);
    choices[2].emplace_back(index++);
  }
  if (const auto* found = std::ranges::find(choices, count, &Matches::size); found != choices.end())
    return *found;
  throw Error(Cause::value,
              fmt::format("the source has {} without names, but {} takes {}", format_count(count, "field"),
                          table.name.shown(), choices[0].size()),
              "Name the fields with --schema, or place them with --map column1=NAME.");
}

Matches match_by_number(const Schema& fields, const TargetTable& table) {
  Matches matches;
  for (const Field& field : fields) {
    if (field.column_number > table.columns.size()) {
      throw Error(Cause::value,
                  fmt::format("the format file sends the field \"{}\" to column {}, but {} has {}",
                              field.name, field.column_number, table.name.shown(), table.columns.size()),
                  "It may be for another table. Make a new one with tablehaul bcp TABLE format.");
    }
    matches.emplace_back(field.column_number - 1);
  }
  return matches;
}

}  // namespace

std::string column_name_for(const std::string& field, const LoadOptions& options) {
  auto mapped = std::ranges::find(options.map, field, &NamedValues::value_type::first);
  if (mapped == options.map.end())
    mapped = std::ranges::find_if(options.map,
                                  [&](const auto& pair) { return to_lower(pair.first) == to_lower(field); });
  return mapped != options.map.end() ? mapped->second : options.fold(field);
}

Matches match_columns(const Schema& fields, const TargetTable& table, const LoadOptions& options) {
  std::map<std::string, size_t> by_name;
  std::multimap<std::string, size_t> by_folded_name;
  for (size_t index = 0; const TargetColumn& column : table.columns) {
    by_name.emplace(column.name, index);
    by_folded_name.emplace(fold_case(column.name), index++);
  }
  if (table.exists && options.map.empty() && !fields.empty() &&
      std::ranges::all_of(fields, &Field::column_number))
    return match_by_number(fields, table);
  if (table.exists && options.map.empty() && lacks_names(fields) && !by_folded_name.contains(fields[0].name))
    return match_by_position(fields.size(), table);

  Matches matches(fields.size());
  std::map<size_t, size_t> field_of;
  const auto take = [&](size_t field, size_t column) {
    if (const auto [taker, is_new] = field_of.try_emplace(column, field); !is_new) {
      throw Error(Cause::value,
                  fmt::format("the fields \"{}\" and \"{}\" are both meant for column \"{}\" of {}",
                              fields[taker->second].name, fields[field].name, table.columns[column].name,
                              table.name.shown()),
                  "Send one elsewhere with --map, or leave it out with --ignore-fields.");
    }
    matches[field] = column;
  };
  std::vector<std::string> names;
  for (size_t field = 0; field < fields.size(); ++field) {
    const auto exact = by_name.find(names.emplace_back(column_name_for(fields[field].name, options)));
    if (exact != by_name.end()) take(field, exact->second);
  }
  std::set<size_t> taken_exactly;
  for (const auto& [column, field] : field_of) taken_exactly.insert(column);
  for (size_t field = 0; field < fields.size(); ++field) {
    if (matches[field]) continue;
    const auto [first, last] = by_folded_name.equal_range(fold_case(names[field]));
    if (std::distance(first, last) > 1) {
      throw Error(Cause::value,
                  fmt::format("the field \"{}\" could be column \"{}\" or \"{}\" of {}", fields[field].name,
                              table.columns[first->second].name, table.columns[std::next(first)->second].name,
                              table.name.shown()),
                  "Choose with --map.");
    }
    if (first != last && !taken_exactly.contains(first->second)) take(field, first->second);
  }
  return matches;
}

}  // namespace tablehaul::loading
