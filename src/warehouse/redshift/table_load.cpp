#include "warehouse/redshift/table_load.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/quantity.h"
#include "base/system.h"
#include "db/selection.h"
#include "table/sql_tokens.h"

namespace tablehaul::redshift {
namespace {

using postgres::Connection;
using Names = std::vector<std::string>;
using namespace std::chrono_literals;

constexpr const char* kStage = "_tablehaul_stage";

std::string quoted(const Names& names) { return kDoubleQuotes.names(names, ", "); }

uint64_t number(Connection& connection, const std::string& select) {
  const std::optional<uint64_t> value = parse_unsigned(connection.query(select).at(0).at(0));
  if (!value) throw Error(Cause::protocol, "the server gave no count for " + select);
  return *value;
}

uint64_t count(Connection& connection, const TableName& table) {
  return number(connection, "SELECT COUNT(*) FROM " + in_sql(table));
}

Error holds_rows(const TableName& table) {
  return {Cause::conflict, table.shown() + " already holds rows", "Pass --mode replace, append or upsert."};
}

Names primary_key(Connection& connection, Oid table) {
  Names key;
  for (const Names& row : connection.query(fmt::format(
           "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'p' AND conrelid = {}",
           table))) {
    const std::vector<SqlToken> tokens = tokenise_sql(std::string_view(row[0]).substr(row[0].find('(') + 1));
    for (const std::vector<SqlToken>& name : split_sql_list(tokens)) key.push_back(name.at(0).text);
  }
  return key;
}

// The order in which a load's statements run.
struct Steps {
  Names before;
  CopyStatement copy;
  Names after;  // from the stage, if there is one
};

Steps steps_of(const TableLoad& load, const std::optional<ExistingTable>& table) {
  const std::string name = in_sql(load.copy.table);
  Steps steps{.copy = load.copy};
  const Names key = table ? table->key : load.key;
  const Names columns = load.copy.columns.empty() && table ? table->column_names() : load.copy.columns;
  steps.before = {"BEGIN", table
                               ? "LOCK " + name
                               : fmt::format("CREATE TABLE {} (\n    {}{}\n)", name, load.definition,
                                             key.empty() ? "" : ",\n    PRIMARY KEY (" + quoted(key) + ")")};
  // TRUNCATE would commit.
  if (table && load.mode == Mode::replace) steps.before.push_back("DELETE FROM " + name);
  // Columnar files go by position, into every column.
  const bool is_misplaced = table && load.copy.options.is_columnar() && columns != table->column_names();
  if (load.copy.options.is_columnar()) steps.copy.columns.clear();
  if (!table || (load.mode != Mode::upsert && !is_misplaced)) return steps;

  steps.copy.table = {.table = kStage};
  const std::string stage = in_sql(steps.copy.table);
  steps.copy.options.remove("EXPLICIT_IDS");
  steps.before.push_back(fmt::format("CREATE TEMPORARY TABLE {} AS SELECT {} FROM {} WHERE 1 = 0", stage,
                                     quoted(columns), name));
  steps.after = {
      fmt::format("INSERT INTO {} ({}) SELECT {} FROM {}", name, quoted(columns), quoted(columns), stage)};
  if (load.mode != Mode::upsert) return steps;
  Names matches;
  Names changes;
  for (const std::string& column : columns) {
    const bool is_key = std::ranges::contains(key, column);
    (is_key ? matches : changes)
        .push_back(
            fmt::format("{0}{1} = {2}.{1}", is_key ? name + "." : "", kDoubleQuotes.name(column), stage));
  }
  if (matches.size() != key.size())
    throw Error(Cause::usage, fmt::format("the source lacks a column of the key ({})", fmt::join(key, ", ")),
                "Choose another with --key.");
  const std::string match = fmt::to_string(fmt::join(matches, " AND "));
  steps.after.front() += fmt::format(" WHERE NOT EXISTS (SELECT 1 FROM {} WHERE {})", name, match);
  if (!changes.empty())
    steps.after.insert(steps.after.begin(), fmt::format("UPDATE {} SET {} FROM {} WHERE {}", name,
                                                        fmt::join(changes, ", "), stage, match));
  return steps;
}

// Redshift does not enforce keys, so nothing else would notice.
void check_key(Connection& connection, const TableName& table, const Names& key) {
  if (key.empty()) return;
  const auto rows = connection.query(
      fmt::format("SELECT {0}, COUNT(*) FROM {1} GROUP BY {0} HAVING COUNT(*) > 1 OR {2} IS NULL LIMIT 1",
                  quoted(key), in_sql(table), kDoubleQuotes.names(key, " IS NULL OR ")));
  if (rows.empty()) return;
  throw Error(
      Cause::value,
      fmt::format("the source's key ({}) is NULL or repeated, as in ({})", fmt::join(key, ", "),
                  excerpt(fmt::to_string(fmt::join(std::span(rows[0]).first(key.size()), ", ")), 200)),
      "Make it unique, or choose another with --key.");
}

struct LoadErrors {
  uint64_t count = 0;
  Names first;
};

// Outside any transaction. Serverless has only the second table. Each load has a connection of its own, so
// the last COPY is its own.
LoadErrors find_load_errors(Connection& connection) {
  const std::array<std::pair<std::string_view, std::string_view>, 2> places{{
      {"filename, line_number, colname, err_reason, raw_field_value, raw_line",
       "stl_load_errors WHERE query"},
      {"file_name, line_number, column_name, error_message, '', ''", "sys_load_error_detail WHERE query_id"},
  }};
  for (const auto& [columns, table] : places) {
    try {
      LoadErrors errors{
          .count = number(connection, fmt::format("SELECT COUNT(*) FROM {} = pg_last_copy_id()", table))};
      for (const Names& row : connection.query(
               fmt::format("SELECT {} FROM {} = pg_last_copy_id() ORDER BY 1, 2 LIMIT 10", columns, table))) {
        std::string& line =
            errors.first.emplace_back(fmt::format("{}, line {}, column {}: {}", visible(trim(row[0])), row[1],
                                                  visible(trim(row[2])), visible(trim(row[3]))));
        if (!trim(row[5]).empty())
          line += fmt::format(" ('{}', in '{}')", excerpt(trim(row[4])), excerpt(trim(row[5]), 200));
      }
      if (errors.count > 0) return errors;
    } catch (const Error& failure) {
      if (failure.cause() == Cause::interrupted) throw;
    }
  }
  return {};
}

void run_copy(Connection& connection, const CopyStatement& copy) {
  try {
    connection.run(copy.sql());
  } catch (const Error& failure) {
    if (failure.cause() == Cause::interrupted || PQstatus(connection.handle()) == CONNECTION_BAD) throw;
    connection.drain();
    connection.run("ROLLBACK");
    throw Error(failure.cause(), fmt::format("the COPY failed, and nothing has changed: {}", failure.what()),
                failure.remedy())
        .with_details(find_load_errors(connection).first);
  }
}

// The table's size tells, unless the load left that as it was.
std::optional<bool> has_committed(const postgres::Settings& server, const TableName& table,
                                  std::optional<uint64_t> before, uint64_t after,
                                  const std::stop_token& stop) {
  for (auto pause = 100ms; before != after && pause < 60s && sleep_for(pause, stop); pause *= 2) {
    try {
      Connection connection(server, stop, ignore_steps);
      connection.run("SET statement_timeout = 30000; BEGIN; LOCK " +
                     in_sql(table));  // which waits for the old transaction to end
      const uint64_t now = count(connection, table);
      return now == after || now == before ? std::optional(now == after) : std::nullopt;
    } catch (const Error& failure) {
      // A new table stays invisible for as long as its transaction lasts.
      if (failure.cause() == Cause::missing && pause > 3s) return false;
    }
  }
  return std::nullopt;
}

}  // namespace

Names ExistingTable::column_names() const {
  Names names;
  for (const postgres::ColumnInfo& column : columns) names.push_back(column.field.name);
  return names;
}

std::optional<ExistingTable> check_table(const postgres::Settings& server, const TableLoad& load,
                                         const std::stop_token& stop) {
  Connection connection(server, stop, ignore_steps);
  const TableName& name = load.copy.table;
  postgres::Result result;
  try {
    result = connection.run(fmt::format("SELECT * FROM {} WHERE 1 = 0", in_sql(name)));
  } catch (const Error& failure) {
    if (failure.cause() != Cause::missing) throw;
  }
  ExistingTable table;
  if (result) table.columns = postgres::columns_of(result.get());
  if (result && load.mode == Mode::create &&
      !connection.query(fmt::format("SELECT 1 FROM {} LIMIT 1", in_sql(name))).empty())
    throw holds_rows(name);
  if (result && load.key.empty() && load.mode == Mode::upsert)
    table.key = primary_key(connection, PQftable(result.get(), 0));
  if (load.mode == Mode::upsert && load.key.empty() && table.key.empty())
    throw Error(Cause::usage, fmt::format("{} has no primary key to upsert by", name.shown()),
                "Name the columns with --key.");
  if (!result) return std::nullopt;
  const Names names = table.column_names();
  for (const std::string& column : load.key) {
    const std::optional<size_t> found = find_name(names, column);
    if (!found)
      throw Error(Cause::usage, fmt::format("{} has no column \"{}\" for --key", name.shown(), column));
    table.key.push_back(names[*found]);
  }
  return table;
}

Loaded load_table(const postgres::Settings& server, const TableLoad& load,
                  const std::optional<ExistingTable>& table, const std::stop_token& stop) {
  const TableName& name = load.copy.table;
  const Steps steps = steps_of(load, table);
  Connection connection(server, stop, ignore_steps);
  std::optional<uint64_t> before;
  for (const std::string& statement : steps.before) {
    connection.run(statement);
    if (statement.starts_with("LOCK")) before = count(connection, name);
  }
  if (load.mode == Mode::create && before > uint64_t{0}) throw holds_rows(name);

  const uint64_t kept = steps.after.empty() && load.mode != Mode::replace ? before.value_or(0) : 0;
  run_copy(connection, steps.copy);
  Loaded loaded{.rows = number(connection, "SELECT pg_last_copy_count()")};
  const uint64_t filled = count(connection, steps.copy.table);
  if (loaded.rows != load.rows.value_or(loaded.rows) || filled != kept + loaded.rows) {
    throw Error(
        Cause::server,
        fmt::format("the counts differ, so nothing has changed: {}COPY reports {}, and the table grew by {}",
                    load.rows ? fmt::format("the files hold {}, ", format_count(*load.rows, "row")) : "",
                    format_count(loaded.rows, "row"), static_cast<int64_t>(filled - kept)),
        "Check that nothing has changed the files.");
  }
  check_key(connection, steps.copy.table, table ? table->key : load.key);
  for (const std::string& statement : steps.after) connection.run(statement);
  const uint64_t after = steps.after.empty() ? filled : count(connection, name);

  throw_if_stopped(stop);
  connection.obey({});  // an interruption would leave the outcome unknown
  try {
    connection.run("COMMIT");
  } catch (const Error& failure) {
    if (!failure.retry_may_help()) throw;
    const std::optional<bool> outcome = has_committed(server, name, before, after, stop);
    if (!outcome) {
      throw Error(Cause::server,
                  fmt::format("the commit may or may not have gone through: {}", failure.what()),
                  "The table has all of the new rows or none. Look at it before you append again.");
    }
    if (!*outcome)
      throw Error(failure.cause(),
                  fmt::format("the commit did not go through, so nothing has changed: {}", failure.what()),
                  "Run it again.", Error::Retry::may_help);
    loaded.lost_connection = true;
  }
  if (load.copy.options.skips_bad_rows()) {
    LoadErrors errors = find_load_errors(connection);
    loaded.skipped = errors.count;
    loaded.errors = std::move(errors.first);
  }
  return loaded;
}

Names rehearse_load(const TableLoad& load, const std::optional<ExistingTable>& table) {
  Steps steps = steps_of(load, table);
  steps.before.push_back(steps.copy.sql());
  std::ranges::copy(steps.after, std::back_inserter(steps.before));
  steps.before.emplace_back("COMMIT");
  return steps.before;
}

}  // namespace tablehaul::redshift
