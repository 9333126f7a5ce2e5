#include "db/load/table_writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/quantity.h"

namespace tablehaul::loading {
namespace {

constexpr std::string_view kStaged = "_tablehaul_new";
// Each takes a pass over the stage.
constexpr size_t kMostInsertStatements = 1'024;

bool have_same_types(const TargetTable& left, const TargetTable& right) {
  const auto declaration = [](const TargetColumn& column) -> const std::string& {
    return column.type.declaration;
  };
  return std::ranges::equal(left.columns, right.columns, {}, declaration, declaration);
}

}  // namespace

ColumnType mask_type(const Session& session) {
  return session.type_for({.kind = Kind::string, .length = 2'000}, {.is_narrow = true});
}

void check_row_count(const TableName& table, uint64_t ours, uint64_t theirs) {
  if (ours == theirs) return;
  throw Error(Cause::server,
              fmt::format("{} was given {}, but the server counts {}", table.shown(),
                          format_count(ours, "row"), format_count(theirs)),
              "Check the table for triggers or indexes that drop rows, such as IGNORE_DUP_KEY.");
}

void TableWriter::check_mode() {
  const TargetTable& table = table_.original;
  if (options_.mode != Mode::create || !table.exists) return;
  if (!table.is_external &&
      session_.query(session_.first_row_of("SELECT 1 FROM " + session_.quote(table.name))).empty())
    return;
  throw Error(
      Cause::conflict,
      fmt::format("{} already {}", table.name.shown(), table.is_external ? "exists" : "holds rows"),
      table.is_external ? "Pass --mode append." : "Pass --mode append, --mode replace or --mode upsert.");
}

TargetTable TableWriter::wanted_landing() const {
  if (!table_.stage) return table_.wanted;
  TargetTable stage{.name = *table_.stage};
  for (const size_t index : table_.sent) {
    const TargetColumn& wanted = table_.wanted.columns[index];
    // A new table's stage may become the table itself.
    TargetColumn& column = stage.columns.emplace_back(TargetColumn{
        .name = wanted.name, .type = wanted.type, .nullable = wanted.nullable || table_.original.exists});
    if (!column.type.stand_in.empty()) column.type.declaration = column.type.stand_in;
  }
  if (table_.has_mask())
    stage.columns.insert(stage.columns.begin(),
                         {.name = std::string(kMaskColumn), .type = mask_type(session_)});
  return stage;
}

void TableWriter::prepare_landing() {
  if (table_.landing && table_.landed_layout == table_.layout) return;
  TargetTable wanted = wanted_landing();
  if (table_.landing) {
    evolve(*table_.landing, wanted);
  } else if (table_.stage || !table_.original.exists) {
    if (wanted.columns.empty()) {
      throw Error(Cause::value,
                  fmt::format("the source has no fields, so {} cannot be created", wanted.name.shown()),
                  "Name the columns with --schema.");
    }
    // A shared stage must survive the server's crash.
    session_.create(wanted,
                    table_.has_mask() && options_.shared_stage.empty() ? Purpose::stage : Purpose::target);
  } else {
    take_over();
    evolve(table_.original, wanted);
  }
  table_.landing = std::move(wanted);
  table_.landed_layout = table_.layout;
}

void TableWriter::adopt_stage() {
  table_.landing = wanted_landing();
  table_.landed_layout = table_.layout;
}

void TableWriter::take_over() {
  if (options_.mode == Mode::append || table_.original.is_external) return;
  session_.lock(table_.original);
  check_mode();
  if (options_.mode != Mode::replace) return;
  session_.clear(table_.original);
  if (session_.probe("SELECT 1 FROM " + session_.quote(table_.original.name))) {
    throw Error(Cause::server,
                fmt::format("{} still holds rows after it was emptied", table_.original.name.shown()),
                "Check its triggers and rules.");
  }
}

void TableWriter::evolve(const TargetTable& from, const TargetTable& to) {
  if (have_same_types(from, to)) return;
  session_.alter(from, to);
  for (size_t index = 0; index < from.columns.size(); ++index) {
    if (from.columns[index].type.type.kind != Kind::boolean ||
        to.columns[index].type.type.kind == Kind::boolean)
      continue;
    // They were spelled true and false, or they would not have been taken for booleans.
    session_.run(
        fmt::format("UPDATE {0} SET {1} = CASE {1} WHEN '1' THEN 'true' WHEN '0' THEN 'false' ELSE {1} END",
                    session_.quote(to.name), session_.quote(to.columns[index].name)));
  }
}

Bulk TableWriter::bulk_for(const Layout& layout, std::string_view presence) const {
  const TargetTable landing = table_.landing.value_or(TargetTable());
  Bulk bulk{.table = landing.name,
            .hints = table_.stage ? BulkHints() : options_.hints,
            .is_batched = options_.batch_rows.has_value()};
  bulk.hints.locks_table = bulk.hints.locks_table.value_or(landing.is_heap);
  for (size_t position = 0; position < layout.slots.size(); ++position) {
    const size_t index = table_.sent[position];
    const std::optional<size_t> tracked = table_.uses[index].mask_position;
    if (tracked && !presence.empty() && presence[*tracked] == '0') continue;
    bulk.columns.push_back(landing.columns[!table_.stage ? index : position + (layout.has_mask ? 1 : 0)]);
  }
  bulk.omits_defaults = std::ranges::count_if(bulk.columns, &TargetColumn::has_default) <
                        std::ranges::count_if(landing.columns, &TargetColumn::has_default);
  if (layout.has_mask) bulk.columns.push_back(landing.columns.front());
  return bulk;
}

void TableWriter::publish(bool is_one_of_many) {
  if (table_.stage) publish_stage(is_one_of_many);
  const TargetTable& table = table_.wanted;
  if (!table.exists && !table.key.empty() && session_.traits().adds_key_last) {
    session_.run(fmt::format("ALTER TABLE {} ADD PRIMARY KEY ({})", session_.quote(table.name),
                             session_.traits().quoting.names(table.key, ", ")));
  }
}

void TableWriter::advance_identities() {
  const TargetTable& table = table_.wanted;
  for (const size_t index : table_.sent) {
    if (table.columns[index].has_default) session_.advance_identity(table, table.columns[index]);
  }
}

void TableWriter::publish_stage(bool is_one_of_many) {
  const TargetTable& table = table_.wanted;
  const TableName stage = table_.stage.value_or(TableName());
  const bool needs_casts = std::ranges::any_of(
      table.columns, [](const TargetColumn& column) { return !column.type.cast.empty(); });
  if (!table.exists && !table.is_external && options_.has_lasting_stage() && !needs_casts) {
    session_.rename(stage, table.name);
    return;
  }
  if (!table.exists && table.is_external) {
    ExternalPlace place = options_.external;
    if (is_one_of_many)
      place.location += fmt::format("{}{}/", place.location.ends_with('/') ? "" : "/", table.name.table);
    session_.create_external(table, place, select_from_stage(table_.sent));
  } else {
    table.exists ? take_over() : session_.create(table, Purpose::target);
    if (table.exists) evolve(table_.original, table);
    const bool upserts = table.exists && options_.mode == Mode::upsert;
    check_casts();
    if (upserts) check_upsert();
    // One staged row updates every row that has its key.
    const uint64_t updated = upserts ? update_rows() : 0;
    const uint64_t inserted = insert_rows();
    check_row_count(
        table.name, table_.rows,
        upserts && inserted <= table_.rows ? std::min(table_.rows, updated + inserted) : inserted);
  }
  session_.run("DROP TABLE " + session_.quote(stage));
}

std::string TableWriter::staged_value(size_t column) const {
  const TargetColumn& target = table_.wanted.columns[column];
  const std::string value = fmt::format("{}.{}", kStaged, session_.quote(target.name));
  return target.type.cast.empty() ? value : fmt::format("CAST({} AS {})", value, target.type.cast);
}

// The mask is shorter in rows from before a column joined the load, and those lack it too.
std::string TableWriter::is_present(size_t mask_position) const {
  return fmt::format("SUBSTRING({}.{}, {}, 1) = '1'", kStaged, kMaskColumn, mask_position + 1);
}

std::string TableWriter::keys_match() const {
  std::vector<std::string> tests;
  for (const size_t index : table_.sent) {
    const std::string& name = table_.wanted.columns[index].name;
    if (!std::ranges::contains(table_.upsert_key, name)) continue;
    tests.push_back(fmt::format("{}.{} = {}", session_.quote(table_.wanted.name.table), session_.quote(name),
                                staged_value(index)));
  }
  return fmt::to_string(fmt::join(tests, " AND "));
}

std::string TableWriter::select_from_stage(const std::vector<size_t>& columns) const {
  std::vector<std::string> values;
  for (const size_t index : columns) values.push_back(staged_value(index));
  return fmt::format("SELECT {} FROM {} AS {}", fmt::join(values, ", "),
                     session_.quote(table_.stage.value_or(TableName())), kStaged);
}

// The cast leaves sizes out, so that the server refuses what is too long. But it would round without a word.
void TableWriter::check_casts() {
  for (const size_t index : table_.sent) {
    const TargetColumn& column = table_.wanted.columns[index];
    if (column.type.cast.empty() || column.type.cast == column.type.declaration) continue;
    const auto changed =
        session_.probe(fmt::format("{0} WHERE {1} <> CAST({1} AS {2})", select_from_stage({index}),
                                   staged_value(index), column.type.declaration));
    if (!changed) continue;
    throw Error(Cause::value,
                fmt::format("column \"{}\" of {}: '{}' would be rounded, cut or padded as {}", column.name,
                            table_.wanted.name.shown(), excerpt(changed->front()), column.type.declaration),
                "Mend the value or change the column.");
  }
}

void TableWriter::check_upsert() {
  std::vector<size_t> key;
  std::vector<TargetColumn> key_columns;
  std::vector<std::string> values;
  for (const size_t index : table_.sent) {
    if (!std::ranges::contains(table_.upsert_key, table_.wanted.columns[index].name)) continue;
    key.push_back(index);
    key_columns.push_back(table_.wanted.columns[index]);
    values.push_back(staged_value(index));
  }
  session_.align_keys(table_.wanted, table_.stage.value_or(TableName()), key_columns);
  const std::string select_key = select_from_stage(key);
  if (const auto twice = session_.probe(
          fmt::format("{} GROUP BY {} HAVING COUNT(*) > 1", select_key, fmt::join(values, ", ")))) {
    throw Error(
        Cause::value,
        fmt::format("the source has duplicate rows for the key ({}) = ({}) of {}",
                    fmt::join(table_.upsert_key, ", "), excerpt(fmt::to_string(fmt::join(*twice, ", ")), 200),
                    table_.wanted.name.shown()),
        "Keep one row for each key, or add columns to --key.");
  }
  for (const size_t index : table_.sent) {
    const TargetColumn& column = table_.wanted.columns[index];
    if (!column.is_identity || std::ranges::contains(key, index)) continue;
    const auto differs = session_.probe(fmt::format(
        "{} JOIN {} ON {} WHERE {}.{} <> {}", select_key, session_.quote(table_.wanted.name), keys_match(),
        session_.quote(table_.wanted.name.table), session_.quote(column.name), staged_value(index)));
    if (!differs) continue;
    throw Error(Cause::value,
                fmt::format("the row with the key ({}) has another value in the identity column \"{}\", "
                            "which cannot be updated",
                            fmt::join(*differs, ", "), column.name),
                "Pass --keep-identity no.");
  }
}

uint64_t TableWriter::update_rows() {
  std::vector<std::string> assignments;
  for (const size_t index : table_.sent) {
    const TargetColumn& column = table_.wanted.columns[index];
    if (column.is_identity || std::ranges::contains(table_.upsert_key, column.name)) continue;
    assignments.push_back(fmt::format("{0} = CASE WHEN {1} THEN {2} ELSE {3}.{0} END",
                                      session_.quote(column.name),
                                      is_present(table_.uses[index].mask_position.value_or(0)),
                                      staged_value(index), session_.quote(table_.wanted.name.table)));
  }
  if (assignments.empty()) return table_.rows;
  return session_.run(fmt::format("{} {} SET {} FROM {} AS {} WHERE {}",
                                  session_.update_verb(table_.wanted.name),
                                  session_.quote(table_.wanted.name), fmt::join(assignments, ", "),
                                  session_.quote(table_.stage.value_or(TableName())), kStaged, keys_match()));
}

// One statement for each set of columns that rows leave to their defaults.
uint64_t TableWriter::insert_rows() {
  const TargetTable& table = table_.wanted;
  std::vector<size_t> with_defaults;
  std::vector<std::string> tests;
  for (const size_t index : table_.sent) {
    const TargetColumn& column = table.columns[index];
    // Where such a column is absent, the stage holds its substitute.
    const bool is_substituted = options_.keeps_nulls && options_.rules.substitutes.for_absent &&
                                options_.rules.substitutes.find(column.name, column.type.type.kind, {}) &&
                                !std::ranges::contains(table_.upsert_key, column.name);
    if (!column.has_default || is_substituted) continue;
    with_defaults.push_back(index);
    tests.push_back(fmt::format("CASE WHEN {} THEN 1 ELSE 0 END",
                                is_present(table_.uses[index].mask_position.value_or(0))));
  }
  const std::string stage = session_.quote(table_.stage.value_or(TableName()));
  const Rows cases = tests.empty() || session_.is_dry()
                         ? Rows{std::vector<std::string>(tests.size(), "1")}
                         : session_.query(fmt::format("SELECT DISTINCT {} FROM {} AS {}",
                                                      fmt::join(tests, ", "), stage, kStaged));
  if (cases.size() > kMostInsertStatements) {
    throw Error(
        Cause::value,
        fmt::format("the records leave more than {} different sets of columns of {} to their defaults",
                    format_count(kMostInsertStatements), table.name.shown()),
        "Give those columns a --substitute, or append over one connection.");
  }
  uint64_t inserted = 0;
  for (const std::vector<std::string>& presence : cases) {
    std::vector<size_t> indexes = table_.sent;
    std::vector<std::string> conditions;
    for (size_t i = 0; i < tests.size(); ++i) {
      if (presence[i] != "1") std::erase(indexes, with_defaults[i]);
      if (cases.size() > 1)
        conditions.push_back(fmt::format("{} = {}", tests[i], presence[i] == "1" ? 1 : 0));
    }
    std::string select = select_from_stage(indexes);
    if (table.exists && options_.mode == Mode::upsert) {
      select += fmt::format(" LEFT JOIN {} ON {}", session_.quote(table.name), keys_match());
      conditions.push_back(fmt::format("{}.{} IS NULL", session_.quote(table.name.table),
                                       session_.quote(table_.upsert_key.front())));
    }
    if (!conditions.empty()) select += fmt::format(" WHERE {}", fmt::join(conditions, " AND "));
    std::vector<TargetColumn> columns;
    for (const size_t index : indexes) columns.push_back(table.columns[index]);
    if (!columns.empty()) inserted += session_.insert(table, columns, select);
  }
  return inserted;
}

}  // namespace tablehaul::loading
