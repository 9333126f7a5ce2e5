#include "db/sqlite/schema_editor.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/error.h"
#include "db/selection.h"
#include "table/sql_tokens.h"

namespace tablehaul::sqlite {
namespace {

std::string schema_of(const loading::TableName& name) { return name.schema.empty() ? "main" : name.schema; }

Error cannot_change(const loading::TableName& table, std::string_view reason) {
  return {Cause::server, fmt::format("SQLite cannot change the columns of {}: {}", table.shown(), reason),
          "Create the table with the columns that it needs, or declare their types with --type."};
}

std::string convert_to_text(const loading::TableName& table, const std::string& column) {
  // SQLite's own text for a double may have fewer digits than it needs.
  return fmt::format(
      "UPDATE {0}.{1} SET {2} = CASE WHEN typeof({2}) = 'real' AND CAST(CAST({2} AS TEXT) AS REAL) <> +{2} "
      "THEN format('%!.17g', {2}) "
      "ELSE CAST({2} AS TEXT) END WHERE typeof({2}) IN ('integer', 'real')",
      schema_of(table), kDoubleQuotes.name(table.table), kDoubleQuotes.name(column));
}

}  // namespace

void SchemaEditor::edit(const loading::TargetTable& from, const loading::TargetTable& to,
                        const std::function<std::string(const loading::TargetColumn&)>& definition) {
  const std::string schema = schema_of(to.name);
  const std::vector<std::string> stored =
      database_
          .query(fmt::format(
              "SELECT rowid, sql FROM {}.sqlite_master WHERE name = {} COLLATE NOCASE AND type <> 'trigger'",
              schema, literal(to.name.table)))
          .at(0);
  const std::vector<SqlToken> tokens = tokenise_sql(stored[1]);
  const auto open = std::ranges::find_if(tokens, [](const SqlToken& token) { return token.is("("); });
  if (open == tokens.end() || !tokens[1].is("table"))
    throw cannot_change(to.name, "it is not an ordinary table");
  const std::vector<std::vector<SqlToken>> items = split_sql_list({open + 1, tokens.end()});
  if (items.size() < from.columns.size()) throw cannot_change(to.name, "its definition has changed");

  const bool is_strict =
      std::ranges::any_of(tokens | std::views::reverse |
                              std::views::take_while([](const SqlToken& token) { return !token.is(")"); }),
                          [](const SqlToken& token) { return token.is("strict"); });
  std::string sql;
  const char* copied = stored[1].data();
  for (size_t index = 0; index < to.columns.size(); ++index) {
    const loading::TargetColumn& column = to.columns[index];
    if (is_strict && !std::string_view("|int|integer|real|text|blob|any|")
                          .contains("|" + to_lower(column.type.declaration) + "|")) {
      throw cannot_change(to.name, fmt::format("it is STRICT, so column \"{}\" cannot be {}", column.name,
                                               column.type.declaration));
    }
    if (index >= from.columns.size()) {
      const char* end = items[from.columns.size() - 1].back().written.end();
      sql.append(std::exchange(copied, end), end).append(", " + definition(column));
    } else if (const std::string& old = from.columns[index].type.declaration;
               old != column.type.declaration) {
      const size_t words = tokenise_sql(old).size();
      if (words == 0 || items[index].size() <= words || items[index][0].text != column.name)
        throw cannot_change(to.name, "its definition has changed");
      sql.append(std::exchange(copied, items[index][words].written.end()), items[index][1].written.begin())
          .append(column.type.declaration);
      if (affinity_of(old) == affinity_of(column.type.declaration)) continue;
      if (from.key == std::vector{column.name} && to_lower(old) == "integer")
        throw cannot_change(to.name, fmt::format("its key \"{}\" must stay an integer", column.name));
      conversions_.push_back(convert_to_text(to.name, column.name));
    }
  }
  sql.append(copied, stored[1].data() + stored[1].size());
  if (edited_.empty()) database_.query("PRAGMA writable_schema = ON");
  database_.query(
      fmt::format("UPDATE {}.sqlite_master SET sql = {} WHERE rowid = {}", schema, literal(sql), stored[0]));
  edited_.push_back(to);
}

void SchemaEditor::take_effect() {
  if (edited_.empty()) return;
  std::set<std::string> schemas;
  for (const loading::TargetTable& table : edited_) schemas.insert(schema_of(table.name));
  // A new version tells other connections to read the schema again.
  for (const std::string& schema : schemas) {
    const uint64_t version =
        parse_unsigned(database_.query(fmt::format("PRAGMA {}.schema_version", schema)).at(0).at(0))
            .value_or(0);
    database_.query(fmt::format("PRAGMA {}.schema_version = {}", schema, version + 1));
  }
  database_.query("PRAGMA writable_schema = RESET");
  // Nothing is committed unless SQLite reads the edits as they were meant.
  for (const loading::TargetTable& table : std::exchange(edited_, {})) {
    for (const loading::TargetColumn& column : table.columns) {
      const char* declared = nullptr;
      if (sqlite3_table_column_metadata(database_.handle(), schema_of(table.name).c_str(),
                                        table.name.table.c_str(), column.name.c_str(), &declared, nullptr,
                                        nullptr, nullptr, nullptr) != SQLITE_OK)
        throw cannot_change(table.name, sqlite3_errmsg(database_.handle()));
      if (to_lower(declared == nullptr ? "" : declared) != to_lower(column.type.declaration))
        throw cannot_change(table.name, "its definition has changed");
    }
  }
  // No trigger should take a conversion for a change of the value.
  sqlite3_db_config(database_.handle(), SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
  for (const std::string& conversion : std::exchange(conversions_, {})) database_.query(conversion);
  sqlite3_db_config(database_.handle(), SQLITE_DBCONFIG_ENABLE_TRIGGER, 1, nullptr);
}

}  // namespace tablehaul::sqlite
