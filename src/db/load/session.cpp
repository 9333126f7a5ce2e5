#include "db/load/session.h"

#include <fmt/format.h>
#include <simdutf.h>

namespace tablehaul::loading {

uint64_t Session::run(const std::string& sql) {
  if (script_ == nullptr) return execute(sql);
  script_->push_back(sql);
  return 0;
}

std::optional<std::vector<std::string>> Session::probe(const std::string& select) {
  const Rows rows = is_dry() ? Rows() : query(first_row_of(select));
  return rows.empty() ? std::nullopt : std::optional(rows.front());
}

std::string Session::quote(const TableName& name) const {
  return name.schema.empty() ? quote(name.table) : quote(name.schema) + "." + quote(name.table);
}

std::string Session::quote(const std::vector<TargetColumn>& columns) const {
  std::string list;
  for (const TargetColumn& column : columns) list.append(list.empty() ? "" : ", ").append(quote(column.name));
  return list;
}

std::optional<std::string> Session::fault_in_name(std::string_view name) const {
  if (name.empty()) return "is empty";
  if (name.contains('\0') || !simdutf::validate_utf8(name.data(), name.size())) return "is not plain text";
  const bool in_bytes = traits().counts_name_in_bytes;
  const size_t length = in_bytes ? name.size() : simdutf::utf16_length_from_utf8(name.data(), name.size());
  if (length <= traits().longest_name) return std::nullopt;
  return fmt::format("is longer than the {} {} that {} keeps", traits().longest_name,
                     in_bytes ? "bytes" : "characters", traits().product);
}

std::string Session::collate(const TableName& /*table*/, const ColumnType& type) const {
  const std::string& name = type.storage.collation.name;
  return name.empty() ? "" : " COLLATE " + name;
}

std::string Session::define(const TableName& table, const TargetColumn& column) const {
  return fmt::format("{} {}{}{}", quote(column.name), column.type.declaration, collate(table, column.type),
                     column.nullable ? " NULL" : " NOT NULL");
}

std::string Session::define(const TargetTable& table) const {
  std::string list;
  for (const TargetColumn& column : table.columns)
    list.append(list.empty() ? "" : ", ").append(define(table.name, column));
  if (!table.key.empty() && !traits().adds_key_last)
    list += fmt::format(", PRIMARY KEY ({})", traits().quoting.names(table.key, ", "));
  return fmt::format("{} ({})", quote(table.name), list);
}

void Session::create(const TargetTable& table, Purpose /*purpose*/) { run("CREATE TABLE " + define(table)); }

void Session::create_external(const TargetTable& /*table*/, const ExternalPlace& /*place*/,
                              const std::string& /*select*/) {
  throw Error(Cause::usage, fmt::format("{} has no external tables", traits().product));
}

std::string Session::widening(const TableName& table, const TargetColumn& column) const {
  return fmt::format("ALTER COLUMN {} TYPE {}{}", quote(column.name), column.type.declaration,
                     collate(table, column.type));
}

void Session::alter(const TargetTable& from, const TargetTable& to) {
  for (size_t index = 0; index < to.columns.size(); ++index) {
    const TargetColumn& column = to.columns[index];
    const bool is_new = index >= from.columns.size();
    if (is_new || from.columns[index].type.declaration != column.type.declaration)
      run(fmt::format("ALTER TABLE {} {}", quote(to.name),
                      is_new ? "ADD " + define(to.name, column) : widening(to.name, column)));
  }
}

void Session::rename(const TableName& from, const TableName& to) {
  run(fmt::format("ALTER TABLE {} RENAME TO {}", quote(from), quote(to.table)));
}

uint64_t Session::insert(const TargetTable& table, const std::vector<TargetColumn>& columns,
                         const std::string& select) {
  return run(fmt::format("INSERT INTO {} ({}) {}", quote(table.name), quote(columns), select));
}

}  // namespace tablehaul::loading
