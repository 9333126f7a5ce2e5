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
    {"|binary|varbinary|bytea|blob|image|rowversion|hierarchyid|geometry|geography|", {Kind::binary}},
    {"|text|string|char|varchar|nchar|nvarchar|ntext|character|character varying|national character|"
     "national character varying|clob|xml|json|jsonb|sysname|sql_variant|variant|",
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
  } else if (has_seconds(type.kind)) {
    type.scale = static_cast<uint8_t>(std::min<uint64_t>(numbers[0], kTickDigits));
  } else if (type.kind == Kind::string || type.kind == Kind::binary) {
    type.length = static_cast<uint32_t>(std::min<uint64_t>(numbers[0], UINT32_MAX));
  }
}

bool has_words(Tokens tokens, std::initializer_list<std::string_view> words) {
  return !std::ranges::search(tokens, words, [](const Token& token, std::string_view word) {
            return token.is(word);
          }).empty();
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
  Field field{
      .name = {}, .type = known->type, .nullable = !has_words(tokens, {"not", "null"}), .source_type = name};
  std::vector<uint64_t> numbers;
  if (next < tokens.size() && tokens[next].is("(")) {
    for (; next < tokens.size() && !tokens[next - 1].is(")"); ++next) {
      field.source_type += to_lower(tokens[next].text);
      if (const auto number = parse_unsigned(tokens[next].text)) numbers.push_back(*number);
    }
  }
  if (name == "timestamp" && has_words(tokens, {"with", "time", "zone"}))
    field.type.kind = Kind::timestamp_offset;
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

Schema parse_schema(std::string_view text) {
  const std::vector<Token> all = tokenise_sql(text);
  Tokens rest = all;
  const auto create = std::ranges::find_if(rest, [](const Token& token) { return token.is("create"); });
  const auto open = std::find_if(create == rest.end() ? rest.begin() : create, rest.end(),
                                 [](const Token& token) { return token.is("("); });
  if (open != rest.end() && (create != rest.end() || open == rest.begin())) rest = {open + 1, rest.end()};

  // Commas end columns. In a list without any, line breaks do.
  const bool is_by_lines = create == Tokens(all).end() && split_sql_list(rest).size() == 1;
  Schema schema;
  for (const std::vector<Token>& item : split_sql_list(rest, is_by_lines)) {
    if (item.empty() || is_constraint(item)) continue;
    Field& field = schema.emplace_back(item.size() == 1 ? Field{} : field_of_type(Tokens(item).subspan(1)));
    field.name = item[0].text;
  }
  if (schema.empty()) throw unreadable("the schema has no columns");
  return schema;
}

}  // namespace tablehaul
