#include "db/load/table_planner.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/quantity.h"
#include "db/load/column_match.h"
#include "db/load/column_types.h"

namespace tablehaul::loading {
namespace {

std::string listed(const std::vector<std::string>& names) {
  return excerpt(fmt::to_string(fmt::join(names, ", ")), 200);
}

// Before any row, there is no place to name.
[[noreturn]] void refuse(const TablePlanner::Arrival& arrival, const std::string& problem,
                         const std::string& remedy) {
  if (arrival.values == nullptr) throw Error(Cause::value, problem, remedy);
  throw ValueRefused("a row", arrival.row, problem, remedy);
}

}  // namespace

std::vector<size_t> loaded_fields_of(const Schema& schema, const LoadOptions& options) {
  std::vector<std::string> names;
  for (const Field& field : schema) names.push_back(field.name);
  std::vector<bool> is_ignored(schema.size());
  for (const std::string& name : options.rules.ignored) {
    if (const std::optional<size_t> index = find_name(names, name)) is_ignored[*index] = true;
  }
  std::vector<size_t> loaded;
  for (size_t index = 0; index < schema.size(); ++index) {
    if (!is_ignored[index]) loaded.push_back(index);
  }
  return loaded;
}

TablePlanner::TablePlanner(const LoadOptions& options, const SourceFacts& source, const Schema& schema,
                           const Session& session, std::string run, LoadReport& report)
    : options_(options),
      source_(source),
      schema_(schema),
      session_(session),
      run_(std::move(run)),
      report_(report),
      pattern_(options.into),
      loaded_fields_(loaded_fields_of(schema, options)),
      fields_(schema.begin(), schema.end()) {
  for (const Field& field : schema) names_.push_back(field.name);
}

TablePlanner::Route TablePlanner::look(const std::string& route) const {
  const std::scoped_lock lock(mutex_);
  const auto found = routes_.find(route);
  return found == routes_.end() ? Route() : Route{.table = found->second, .layout = found->second->layout};
}

std::optional<size_t> TablePlanner::look_for_field(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = late_fields_.find(name);
  return found == late_fields_.end() ? std::nullopt : std::optional(found->second);
}

const Slot& TablePlanner::slot(size_t number) const {
  const std::scoped_lock lock(mutex_);
  return slots_[number];
}

std::vector<std::string> TablePlanner::all_field_names() const {
  std::vector<std::string> names;
  for (const Field& field : fields_) names.push_back(field.name);
  return names;
}

size_t TablePlanner::add_field(const Field& field) {
  const std::scoped_lock lock(mutex_);
  fields_.push_back(field);
  return late_fields_[field.name] = fields_.size() - 1;
}

std::string TablePlanner::folded(const std::string& name) const {
  return session_.traits().ignores_case ? fold_case(name) : name;
}

TableLoad& TablePlanner::add_route(const std::string& route, TableName name,
                                   const std::function<TargetTable(const TableName&)>& describe) {
  name.table = options_.fold(name.table);
  TargetTable found = describe(name);
  // Two values may name one table, which must not be emptied twice.
  TableLoad*& table = by_name_[{.schema = folded(found.name.schema), .table = folded(found.name.table)}];
  if (table == nullptr) {
    if (tables_.size() == options_.most_tables) {
      throw Error(Cause::value,
                  fmt::format("--into names more than the limit of {}; the next would be {}",
                              format_count(options_.most_tables, "table"), found.name.shown()),
                  "Check that it names the right field, or raise --max-tables.");
    }
    table = &add_table(std::move(found));
  }
  const std::scoped_lock lock(mutex_);
  routes_[route] = table;
  return *table;
}

TableLoad& TablePlanner::add_table(TargetTable found) {
  found.is_external |= !found.exists && options_.creates_external();
  if (found.is_external &&
      (options_.mode == Mode::upsert || (found.exists && options_.mode == Mode::replace))) {
    throw Error(
        Cause::conflict,
        fmt::format("{} is an external table, whose rows cannot be changed or removed", found.name.shown()),
        "Use --mode append.");
  }
  if (!tables_.empty() && tables_.front().original.is_external != found.is_external) {
    throw Error(
        Cause::conflict,
        fmt::format("only one of {} and {} is an external table, so they cannot be committed together",
                    tables_.front().original.name.shown(), found.name.shown()),
        "Load them in separate runs.");
  }
  TableLoad& table = tables_.emplace_back(TableLoad{.original = found, .wanted = found});
  table.uses.resize(found.columns.size());
  if (found.exists) {
    choose_stage(table);
    match_opening_fields(table);
    choose_key(table);
  }
  lay_out(table);
  return table;
}

void TablePlanner::choose_stage(TableLoad& table) const {
  const TargetTable& wanted = table.wanted;
  const bool needs_casts = std::ranges::any_of(wanted.columns, [](const TargetColumn& column) {
    return !column.type.cast.empty() && !column.is_generated;
  });
  const bool confuses_defaults = !session_.traits().mixes_nulls_and_defaults &&
                                 std::ranges::any_of(wanted.columns, &TargetColumn::may_be_null_or_default) &&
                                 std::ranges::count_if(wanted.columns, [](const TargetColumn& column) {
                                   return column.has_default && !column.is_identity && !column.is_generated;
                                 }) > 1;
  // A reader of the same database could wait for our locks, while we wait for its rows.
  const bool could_block_source =
      source_.is_same_database && (wanted.exists || session_.traits().has_one_writer);
  const std::string name =
      fmt::format("{}{}_{}", kOwnPrefix, run_, std::ranges::find_if(tables_, [&](const TableLoad& other) {
                                                 return &other == &table;
                                               }) - tables_.begin());
  if (options_.has_lasting_stage()) {
    table.stage = TableName{.schema = wanted.name.schema,
                            .table = options_.shared_stage.empty() ? name : options_.shared_stage};
  } else if (wanted.is_external || needs_casts || confuses_defaults || could_block_source ||
             (wanted.exists && options_.mode == Mode::upsert)) {
    table.stage = session_.temporary(name);
  }
}

void TablePlanner::match_opening_fields(TableLoad& table) {
  Schema loaded;
  for (const size_t field : loaded_fields_) loaded.push_back(schema_[field]);
  const std::vector<std::optional<size_t>> matches = match_columns(loaded, table.wanted, options_);
  for (size_t index = 0; index < matches.size(); ++index) {
    if (const std::optional<size_t> column = matches[index]) feed(table, *column, loaded_fields_[index]);
  }
  if (pattern_.fields().empty() && !loaded.empty() && table.sent.empty() && table.skipped_fields.empty()) {
    throw Error(Cause::value,
                fmt::format("no field matches a column of {}: the source has {}, and the table has {}",
                            table.wanted.name.shown(), listed(names_), listed(table.wanted.column_names())),
                "If the file has no header, pass --in-header no. Otherwise pair them with --map; --drift "
                "adds columns only beside one that matches.");
  }
}

void TablePlanner::choose_key(TableLoad& table) {
  const bool is_new = !table.original.exists;
  if (table.wanted.is_external || (!is_new && options_.mode != Mode::upsert)) return;
  std::vector<std::string> names = options_.key;
  if (names.empty() && !is_new) names = table.original.key;
  if (names.empty() && is_new && source_.table) names = source_.table->key;
  if (names.empty() && options_.mode == Mode::upsert) {
    throw Error(Cause::usage, fmt::format("--mode upsert needs --key, since {} has no primary key",
                                          table.wanted.name.shown()));
  }
  const std::vector<std::string> columns = table.wanted.column_names();
  std::vector<std::string> key;
  for (const std::string& name : names) {
    std::optional<size_t> index = is_new && options_.key.empty() ? std::nullopt : find_name(columns, name);
    if (!index) index = find_name(columns, column_name_for(name, options_));
    // Part of the source's key is no key.
    if (!index && options_.key.empty() && options_.mode != Mode::upsert) return;
    // A file of no records has no fields either.
    if (index && schema_.empty()) feed(table, *index, kNoField);
    if (!index || !table.uses[*index].is_sent) {
      throw Error(Cause::usage,
                  fmt::format("the key \"{}\" is not among the columns that are loaded into {}", name,
                              table.wanted.name.shown()),
                  "Give --key columns that both the source and the table have.");
    }
    key.push_back(columns[*index]);
  }
  if (options_.mode == Mode::upsert) table.upsert_key = key;
  if (!is_new) return;
  for (TargetColumn& column : table.wanted.columns)
    column.nullable &= !std::ranges::contains(key, column.name);
  table.wanted.key = std::move(key);
}

void TablePlanner::feed(TableLoad& table, size_t column, size_t field) {
  const TargetColumn& target = table.wanted.columns[column];
  ColumnUse& use = table.uses[column];
  use.field = field;
  if (target.is_generated || (target.is_identity && !options_.keeps_identity)) {
    table.skipped_fields.push_back(field);
    if (tables_.size() == 1)
      report_.notes.push_back(
          fmt::format("the field \"{}\" is not loaded, since the server fills column \"{}\" itself",
                      fields_[field].name, target.name));
    return;
  }
  if (std::exchange(use.is_sent, true)) return;
  const bool is_tracked = target.has_default || (table.has_mask() && options_.mode == Mode::upsert);
  if (is_tracked)
    use.mask_position = std::ranges::count_if(
        table.uses, [](const ColumnUse& other) { return other.mask_position.has_value(); });
  table.sent.push_back(column);
}

void TablePlanner::place_fields(TableLoad& table, const std::vector<Arrival>& arrivals) {
  const bool is_first = table.wanted.columns.empty();
  std::vector<std::string> names = table.wanted.column_names();
  for (const Arrival& arrival : arrivals) {
    const bool is_late = arrival.field >= schema_.size();
    if (is_late && options_.rules.ignores_late(fields_[arrival.field].name, names_)) {
      table.skipped_fields.push_back(arrival.field);
      continue;
    }
    const std::optional<size_t> column =
        find_name(names, column_name_for(fields_[arrival.field].name, options_));
    if (column && table.uses[*column].field == kNoField) {
      feed(table, *column, arrival.field);
    } else {
      add_column(table, arrival, is_first);
      names.push_back(table.wanted.columns.back().name);
    }
  }
  if (is_first) {
    choose_key(table);
    choose_stage(table);
  }
  lay_out(table);
}

void TablePlanner::add_column(TableLoad& table, const Arrival& arrival, bool is_first) {
  Field field = fields_[arrival.field];
  const bool is_late = arrival.field >= schema_.size();
  const std::string name = column_name_for(field.name, options_);
  const std::string shown = table.wanted.name.shown();
  const bool is_drift = table.original.exists || is_late;
  const std::string missing = fmt::format(
      "the field \"{}\" {}", field.name,
      table.original.exists ? "has no column in " + shown
                            : "is not among those of the first records, which " + shown + " was made for");
  if (table.original.exists && table.original.is_external) {
    refuse(arrival,
           missing + ", and an external table's columns cannot change: its files already have their layout",
           "Leave the field out with --ignore-fields, or load a new external table.");
  }
  if (is_drift && !options_.drifts)
    refuse(arrival, missing,
           "Pass --drift to add it, --map to place it, or --ignore-fields to leave it out.");
  if (const std::optional<std::string> fault = session_.fault_in_name(name))
    refuse(arrival, fmt::format("the name of the field \"{}\" {}", excerpt(name, 200), *fault),
           "Give its column another with --map.");
  const auto twin = std::ranges::find(table.wanted.columns, folded(name),
                                      [&](const TargetColumn& column) { return folded(column.name); });
  if (twin != table.wanted.columns.end()) {
    refuse(arrival,
           fmt::format("the field \"{}\" needs a column of its own, but {} has one named \"{}\"", field.name,
                       shown, twin->name),
           "Give it another name with --map, or leave it out with --ignore-fields.");
  }

  if (is_late) field.type = guess_from(arrival.values);
  const TargetColumn* like = nullptr;
  if (const auto index = source_.table ? find_name(source_.table->column_names(), field.name) : std::nullopt)
    like = &source_.table->columns[*index];
  NewColumn chosen = choose_type(field, arrival.values, like, source_.is_same_product, options_, session_);
  if (!is_first && !table.stage && !chosen.type.cast.empty())
    chosen = choose_type(field, arrival.values, like, false, options_, session_);
  const bool is_required =
      (like != nullptr ? !like->nullable : !field.nullable) && is_first && !options_.rules.null_marker;
  table.wanted.columns.push_back({.name = name, .type = chosen.type, .nullable = !is_required});
  table.uses.push_back({.is_guess = chosen.is_guess, .is_sized_by_us = chosen.is_sized_by_us});
  feed(table, table.uses.size() - 1, arrival.field);
  if (is_drift) report_.changes.push_back({.table = shown, .column = name, .to = chosen.type.declaration});
}

void TablePlanner::change_type(TableLoad& table, const Slot& slot, ColumnType type) {
  const auto column = std::ranges::find(table.wanted.columns, slot.column.name, &TargetColumn::name);
  const auto index = static_cast<size_t>(column - table.wanted.columns.begin());
  const std::string shown = table.wanted.name.shown();
  SchemaChange* last = report_.changes.empty() ? nullptr : &report_.changes.back();
  if (last != nullptr && last->table == shown && last->column == column->name) {
    last->to = type.declaration;
  } else if (table.original.exists ||
             (table.rows > 0 && (options_.drifts || type.type.kind != column->type.type.kind))) {
    report_.changes.push_back(
        {.table = shown, .column = column->name, .from = column->type.declaration, .to = type.declaration});
  }
  if (type.type.kind == Kind::string && std::exchange(table.uses[index].is_guess, false))
    table.uses[index].is_sized_by_us = !std::ranges::contains(
        options_.default_types, Kind::string, [](const Field& given) { return given.type.kind; });
  column->type = std::move(type);
  lay_out(table);
}

uint32_t TablePlanner::slot_for(const TableLoad& table, size_t column) {
  const ColumnUse& use = table.uses[column];
  const TargetColumn& target = table.wanted.columns[column];
  const Field field = use.field == kNoField ? Field{.basis = Basis::guessed} : fields_[use.field];
  const bool is_frozen = table.original.exists && table.original.is_external;
  Slot slot{.number = slots_.size(),
            .field = use.field,
            .column = target,
            .conversion = {.type = target.type.type,
                           .spelled = use.is_guess                   ? Spelled::plainly
                                      : field.basis == Basis::stored ? Spelled::as_we_write
                                                                     : Spelled::freely,
                           .spelling = use.is_guess ? Spelling() : field.spelling,
                           .refuses_rounding = true},
            .is_guess = use.is_guess,
            .may_widen = !is_frozen && (use.is_sized_by_us || options_.drifts),
            .is_frozen = is_frozen,
            .is_key = std::ranges::contains(table.upsert_key, target.name)};
  slot.conversion.spelling.point_may_group |= is_integer(target.type.type.kind) && !use.is_guess;
  const std::string key = fmt::format("{} {} {} {} {} {}", use.field, enclose(target.name, '"', '"'),
                                      enclose(target.type.declaration, '"', '"'), name_of(target.type.type),
                                      target.type.storage.collation.name,
                                      std::array{target.nullable, target.has_default, target.type.can_widen,
                                                 slot.is_guess, slot.may_widen, is_frozen, slot.is_key});
  const auto [found, is_new] = slot_numbers_.try_emplace(key, slot.number);
  if (is_new) {
    const std::scoped_lock lock(mutex_);
    slots_.push_back(std::move(slot));
  }
  return found->second;
}

void TablePlanner::lay_out(TableLoad& table) {
  Layout layout{.knows_field = std::vector<bool>(fields_.size()), .has_mask = table.has_mask()};
  const RecordRules& rules = options_.rules;
  for (size_t index = 0; index < table.uses.size(); ++index) {
    const TargetColumn& column = table.wanted.columns[index];
    if (table.uses[index].is_sent || column.is_generated || column.is_identity) continue;
    // No field feeds it, so every record lacks it.
    if (rules.rejects_absent ||
        (rules.substitutes.for_absent && rules.substitutes.find(column.name, column.type.type.kind, {}))) {
      feed(table, index, kNoField);
    } else if (!column.nullable && !column.has_default && options_.mode != Mode::upsert) {
      layout.unfilled.push_back(column.name);
    }
  }
  for (const size_t column : table.sent) {
    const ColumnUse& use = table.uses[column];
    if (use.mask_position) layout.tracked.push_back(static_cast<uint32_t>(layout.slots.size()));
    layout.slots.push_back(slot_for(table, column));
    if (use.field != kNoField) layout.knows_field[use.field] = true;
  }
  for (const size_t field : table.skipped_fields) layout.knows_field[field] = true;
  for (size_t field = 0; field < schema_.size(); ++field) {
    if (!std::ranges::binary_search(loaded_fields_, field)) layout.knows_field[field] = true;
  }
  while (!layout.knows_field.empty() && !layout.knows_field.back()) layout.knows_field.pop_back();
  const std::scoped_lock lock(mutex_);
  table.layout = &*layouts_.insert(std::move(layout)).first;
  ++version_;
}

}  // namespace tablehaul::loading
