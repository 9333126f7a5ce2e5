#include "db/postgres/load_catalog.h"

#include <fmt/format.h>

#include <algorithm>

#include "db/postgres/types.h"
#include "db/selection.h"

namespace tablehaul::postgres {
namespace {

using loading::ColumnType;

constexpr uint8_t kMicrosecondDigits = 6;
constexpr uint32_t kLongestVarchar = 10'485'760;
constexpr Oid kFirstUserOid = 16'384;

int number_in(const std::string& text) {
  return text.starts_with('-') ? -1 : static_cast<int>(parse_unsigned(text).value_or(0));
}

// `row` has the base type's oid, modifier, declaration and name for a cast; then whether the column's own
// type is a domain, and its collation.
ColumnType type_in_catalog(std::span<const std::string> row) {
  const ColumnInfo info =
      column_of_type(static_cast<Oid>(parse_unsigned(row[0]).value_or(0)), number_in(row[1]));
  ColumnType type{.type = info.field.type,
                  .name = info.field.source_type.substr(0, info.field.source_type.find('(')),
                  .declaration = row[2],
                  .storage = {.collation = {.name = row[5]}},
                  .can_widen = row[4] == "f",
                  .is_built_in = info.type < kFirstUserOid && row[5].empty()};
  type.storage.is_fixed = type.name == "character";
  if (type.name == "name") type.type.length = 63;
  // These have a binary form that is not worth knowing, so the server reads them from text.
  if (!info.cast.empty() && type.name != "jsonb") {
    type.stand_in = info.cast;
    type.cast = row[3];
    if (type.name == "money") type.type = {.kind = Kind::decimal, .precision = 19, .scale = 2};
  }
  if (type.type.kind == Kind::number) type.rounds_at = info.scale;
  type.can_widen &= type.cast.empty() && type.name != "name";
  return type;
}

}  // namespace

ColumnType type_for(const Type& wanted, const loading::Storage& storage) {
  Type type = wanted.kind == Kind::variant ? Type{} : wanted;
  if (type.kind == Kind::uint8) type.kind = Kind::int16;
  if (type.kind == Kind::binary || type.length > kLongestVarchar) type.length = 0;
  if (has_seconds(type.kind)) type.scale = std::min(type.scale, kMicrosecondDigits);
  static constexpr std::array<std::string_view, 16> kNames{
      "boolean",          "smallint", "smallint", "integer", "bigint", "real",
      "double precision", "numeric",  "numeric",  "date",    "time",   "timestamp",
      "timestamptz",      "uuid",     "bytea",    "text"};
  std::string name(type.length == 0   ? kNames.at(static_cast<size_t>(type.kind))
                   : storage.is_fixed ? "character"
                                      : "character varying");
  std::string sizes;
  if (type.kind == Kind::decimal) sizes = fmt::format("({},{})", type.precision, type.scale);
  if (has_seconds(type.kind) || type.length > 0)
    sizes = fmt::format("({})", std::max<uint32_t>(type.scale, type.length));
  const bool keeps_collation = type.kind == Kind::string && storage.collation.wire.empty();
  return {.type = type,
          .name = name,
          .declaration = name + sizes,
          .storage = {.is_fixed = storage.is_fixed && type.length > 0,
                      .collation = keeps_collation ? storage.collation : loading::Collation()}};
}

loading::TargetTable describe_table(Connection& connection, const loading::TableName& name) {
  const std::string quoted =
      kDoubleQuotes.name(name.schema) + (name.schema.empty() ? "" : ".") + kDoubleQuotes.name(name.table);
  const std::vector<std::string> found =
      connection
          .query(fmt::format(
              "SELECT c.oid, coalesce(n.nspname, current_schema()) FROM (SELECT to_regclass({}) AS oid) "
              "wanted "
              "LEFT JOIN pg_class c ON c.oid = wanted.oid LEFT JOIN pg_namespace n ON n.oid = c.relnamespace",
              connection.literal(quoted)))
          .at(0);
  loading::TargetTable table{
      .name = {.schema = name.schema.empty() ? found[1] : name.schema, .table = name.table},
      .exists = !found[0].empty()};
  if (!table.exists) return table;

  std::map<int, std::string> key;
  // A domain has the values of its base type, which may be a domain again.
  for (const std::vector<std::string>& row : connection.query(fmt::format(
           "WITH RECURSIVE typed AS (SELECT attnum, atttypid AS type, atttypmod AS modifier, false AS "
           "has_default FROM pg_attribute "
           "WHERE attrelid = {0} AND attnum > 0 AND NOT attisdropped UNION ALL SELECT attnum, typbasetype, "
           "typtypmod, has_default OR typdefault IS NOT NULL "
           "FROM typed JOIN pg_type ON oid = type WHERE typtype = 'd') "
           "SELECT attname, NOT attnotnull, atthasdef OR has_default OR attidentity <> '', attidentity <> "
           "'', attgenerated <> '', "
           "(SELECT array_position(conkey, a.attnum) FROM pg_constraint WHERE conrelid = {0} AND contype = "
           "'p'), "
           "type, modifier, format_type(type, modifier), format_type(type, -1), type <> atttypid, "
           "CASE WHEN attcollation <> t.typcollation THEN (SELECT format('%s.%I', "
           "collnamespace::regnamespace, collname) FROM pg_collation WHERE oid = attcollation) END "
           "FROM typed JOIN pg_type t ON t.oid = type AND typtype <> 'd' JOIN pg_attribute a ON attrelid = "
           "{0} AND a.attnum = typed.attnum ORDER BY a.attnum",
           found[0]))) {
    table.columns.push_back({.name = row[0],
                             .type = type_in_catalog(std::span(row).subspan(6)),
                             .nullable = row[1] == "t",
                             .has_default = row[2] == "t",
                             .is_identity = row[3] == "t",
                             .is_generated = row[4] == "t"});
    if (!row[5].empty()) key[number_in(row[5])] = row[0];
  }
  for (const auto& [position, column] : key) table.key.push_back(column);
  return table;
}

std::vector<Reference> references_to(Connection& connection, const std::string& quoted_table) {
  std::vector<Reference> references;
  for (const std::vector<std::string>& row : connection.query(
           fmt::format("WITH RECURSIVE below AS (SELECT {0}::regclass::oid AS member UNION SELECT inhrelid "
                       "FROM pg_inherits JOIN below ON inhparent = member) "
                       "SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname), "
                       "format('ALTER TABLE %1$s ADD CONSTRAINT %2$I %3$s; COMMENT ON CONSTRAINT %2$I ON "
                       "%1$s IS %4$L', conrelid::regclass, conname, "
                       "pg_get_constraintdef(oid), obj_description(oid, 'pg_constraint')) FROM pg_constraint "
                       "WHERE contype = 'f' AND conparentid = 0 "
                       "AND conrelid NOT IN (TABLE below) AND (confrelid IN (TABLE below) OR confrelid IN "
                       "(SELECT relid FROM pg_partition_ancestors({0})))",
                       connection.literal(quoted_table)))) {
    references.push_back({.drop = row[0], .restore = row[1]});
  }
  return references;
}

}  // namespace tablehaul::postgres
