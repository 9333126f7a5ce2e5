#include "table/schema_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "table/sql_tokens.h"
#include "table/values.h"

namespace tablehaul {
namespace {

using Token = SqlToken;
using Tokens = std::span<const Token>;

Error unreadable(std::string_view problem) {
  return {Cause::usage, std::string(problem),
          "Write columns as in SQL: id int, price decimal(10,2), [full name] text."};
}

struct SqlType {
  std::string_view names;
  Type type;
};

constexpr std::array<SqlType, 20> kSqlTypes{{
    {"|bit|bool|boolean|", {Kind::boolean}},
    {"|tinyint|uint8|", {Kind::uint8}},
    {"|smallint|int2|int16|byteint|smallserial|", {Kind::int16}},
    {"|int|integer|int4|int32|serial|", {Kind::int32}},
    {"|bigint|int8|int64|bigserial|", {Kind::int64}},
    {"|real|float4|float32|", {Kind::float32}},
    {"|float|double|double precision|float8|float64|", {Kind::float64}},
    {"|decimal|dec|numeric|number|", {Kind::number}},
    {"|money|", {Kind::decimal, 19, 4}},
    {"|smallmoney|", {Kind::decimal, 10, 4}},
    {"|date|", {Kind::date}},
    {"|time|", {Kind::time, 0, 7}},
    {"|smalldatetime|", {Kind::timestamp, 0, 0}},
    {"|datetime|", {Kind::timestamp, 0, 3}},
    {"|datetime2|", {Kind::timestamp, 0, 7}},
    {"|timestamp|", {Kind::timestamp, 0, 6}},
    {"|datetimeoffset|timestamptz|timestamp_offset|", {Kind::timestamp_offset, 0, 7}},
    {"|uniqueidentifier|uuid|", {Kind::uuid}},
    {"|binary|varbinary|byte|varbyte|bytea|blob|image|rowversion|hierarchyid|geometry|geography|",
     {Kind::binary}},
    {"|text|string|char|varchar|nchar|nvarchar|ntext|character|character varying|national character|"
     "national character varying|clob|xml|json|jsonb|sysname|sql_variant|variant|interval|period|long|long "
     "varchar|graphic|vargraphic|",
     {Kind::string}},
}};

const SqlType* find_type(const std::string& name) {
  const auto* found = std::ranges::find_if(
      kSqlTypes, [&](const SqlType& known) { return known.names.contains("|" + name + "|"); });
  return found == kSqlTypes.end() ? nullptr : found;
}

void apply_arguments(Type& type, const std::vector<uint64_t>& numbers, std::string_view name) {
  if (numbers.empty()) return;
  const uint64_t scale = numbers.size() > 1 ? numbers[1] : 0;
  if (type.kind == Kind::number && numbers[0] <= kMaxDecimalDigits) {
    if (numbers[0] == 0 || scale > numbers[0])
      throw unreadable(fmt::format("{} has an impossible precision or scale", name));
    type = {.kind = Kind::decimal,
            .precision = static_cast<uint8_t>(numbers[0]),
            .scale = static_cast<uint8_t>(scale)};
  } else if (type.kind == Kind::float64 && numbers[0] <= std::numeric_limits<float>::digits) {
    type.kind = Kind::float32;
  } else if (has_seconds(type.kind)) {
    type.scale = static_cast<uint8_t>(std::min<uint64_t>(numbers[0], kTickDigits));
  } else if (type.kind == Kind::string || type.kind == Kind::binary) {
    type.length = static_cast<uint32_t>(std::min<uint64_t>(numbers[0], UINT32_MAX));
  }
}

Field field_of_type(Tokens tokens) {
  std::string name = tokens.empty() ? "" : to_lower(tokens[0].text);
  size_t next = 1;
  while (next < tokens.size() &&
         (name == "national" || find_type(name + " " + to_lower(tokens[next].text)) != nullptr)) {
    name += " " + to_lower(tokens[next++].text);
  }
  const SqlType* known = find_type(name);
  if (known == nullptr) throw unreadable(fmt::format("'{}' is not a known type", name));
  Field field{.name = {},
              .type = known->type,
              .nullable = !has_words(tokens, {"not", "null"}) && !has_words(tokens, {"primary", "key"}) &&
                          !has_words(tokens, {"identity"}),
              .source_type = name};
  std::vector<uint64_t> numbers;
  if (next < tokens.size() && tokens[next].is("(")) {
    for (; next < tokens.size() && !tokens[next - 1].is(")"); ++next) {
      field.source_type += to_lower(tokens[next].text);
      if (const auto number = parse_unsigned(tokens[next].text)) numbers.push_back(*number);
      if (tokens[next].is("*")) numbers.push_back(kMaxDecimalDigits);
    }
  }
  if (name == "timestamp" && has_words(tokens, {"with", "time", "zone"}))
    field.type.kind = Kind::timestamp_offset;
  if (name == "time" && has_words(tokens, {"with", "time", "zone"})) {
    field.type = {};
    return field;
  }
  if (name == "timestamptz") field.type.scale = 6;
  apply_arguments(field.type, numbers, field.source_type);
  return field;
}

bool is_constraint(Tokens item) {
  const bool has_type = item.size() > 1 && find_type(to_lower(item[1].text)) != nullptr;
  return !has_type && std::ranges::any_of(std::array{"constraint", "primary", "foreign", "unique", "check",
                                                     "index", "key", "period"},
                                          [&](const char* word) { return item[0].is(word); });
}

}  // namespace

Field parse_sql_type(std::string_view text) { return field_of_type(tokenise_sql(text)); }

std::vector<ColumnDefinition> parse_definitions(std::string_view text) {
  const std::vector<Token> all = tokenise_sql(text);
  Tokens rest = all;
  const auto create = std::ranges::find_if(rest, [](const Token& token) { return token.is("create"); });
  const auto open = std::find_if(create == rest.end() ? rest.begin() : create, rest.end(),
                                 [](const Token& token) { return token.is("("); });
  if (open != rest.end() && (create != rest.end() || open == rest.begin())) rest = {open + 1, rest.end()};

  // Commas end columns. In a list without any, line breaks do.
  const bool is_by_lines = create == Tokens(all).end() && split_sql_list(rest).size() == 1;
  std::vector<ColumnDefinition> columns;
  std::vector<std::string> key;
  for (const std::vector<Token>& item : split_sql_list(rest, is_by_lines)) {
    if (item.empty()) continue;
    if (is_constraint(item)) {
      if (!has_words(item, {"primary", "key"})) continue;
      for (auto token = std::ranges::find(item, "(", &Token::written); token != item.end() && !token->is(")");
           ++token)
        key.push_back(to_lower(token->text));
      continue;
    }
    columns.push_back({.field = item.size() == 1 ? Field{} : field_of_type(Tokens(item).subspan(1)),
                       .tokens = {item.begin() + 1, item.end()}});
    columns.back().field.name = item[0].text;
  }
  if (columns.empty()) throw unreadable("the schema has no columns");
  for (ColumnDefinition& column : columns)
    column.field.nullable &= !std::ranges::contains(key, to_lower(column.field.name));
  return columns;
}

Schema parse_schema(std::string_view text) {
  Schema schema;
  for (const ColumnDefinition& column : parse_definitions(text)) schema.push_back(column.field);
  return schema;
}

}  // namespace tablehaul
