#include "table/schema.h"

#include <fmt/format.h>

#include <algorithm>

#include <array>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "table/values.h"

namespace tablehaul {
namespace {

constexpr std::array<std::string_view, 17> kKindNames{
    "boolean",          "uint8",   "int16",  "int32",  "int64",  "float32",
    "float64",          "decimal", "number", "date",   "time",   "timestamp",
    "timestamp_offset", "uuid",    "binary", "string", "variant"};

}  // namespace

std::string name_of(const Type& type) {
  const std::string_view name = kKindNames.at(static_cast<size_t>(type.kind));
  if (type.kind == Kind::decimal) return fmt::format("{}({},{})", name, type.precision, type.scale);
  if (has_seconds(type.kind)) return fmt::format("{}({})", name, type.scale);
  return type.length == 0 ? std::string(name) : fmt::format("{}({})", name, type.length);
}

int whole_digits(const Type& type) {
  return type.kind == Kind::decimal ? type.precision - type.scale
                                    : std::array{1, 3, 5, 10, 19}.at(static_cast<size_t>(type.kind));
}

Type type_for_both(const Type& left, const Type& right) {
  const auto is_exact = [](Kind kind) { return is_integer(kind) || kind == Kind::decimal; };
  const uint8_t scale = std::max(left.scale, right.scale);
  if (left == right) return left;
  if (is_exact(left.kind) && is_exact(right.kind)) {
    if (left.kind != Kind::decimal && right.kind != Kind::decimal)
      return {.kind = std::max(left.kind, right.kind)};
    const int precision = std::max(whole_digits(left), whole_digits(right)) + scale;
    return precision <= kMaxDecimalDigits ? Type{Kind::decimal, static_cast<uint8_t>(precision), scale}
                                          : Type{Kind::number};
  }
  const auto fits_double = [](Kind kind) {
    return (kind > Kind::boolean && kind <= Kind::int32) || kind == Kind::float32 || kind == Kind::float64;
  };
  if (fits_double(left.kind) && fits_double(right.kind)) return {.kind = Kind::float64};
  return left.kind == right.kind ? Type{.kind = left.kind, .scale = scale} : Type{};
}

bool same_columns(const Schema& left, const Schema& right) {
  return std::ranges::equal(
      left, right, [](const Field& a, const Field& b) { return a.name == b.name && a.type == b.type; });
}

void name_unnamed_columns(Schema& schema) {
  for (size_t index = 0; index < schema.size(); ++index) {
    if (schema[index].name.empty()) schema[index].name = "column" + std::to_string(index + 1);
  }
}

void require_distinct_names(const Schema& schema, std::string_view format) {
  std::set<std::string_view> seen;
  for (const Field& field : schema) {
    if (seen.insert(field.name).second) continue;
    throw Error(
        Cause::value,
        fmt::format("two columns are named \"{}\", which {} cannot tell apart", field.name, format),
        "Rename one: with AS in a query, or with --schema, --in-header no and --in-skip-lines 1 for a file.");
  }
}

Type type_named(std::string_view name) {
  const auto number_after = [&](char mark, uint64_t most) {
    const size_t start = name.find(mark) + 1;
    return std::min(most,
                    parse_unsigned(name.substr(start, name.find_first_of(",)", start) - start)).value_or(0));
  };
  Type type{.kind = static_cast<Kind>(choose("type", name.substr(0, name.find('(')), kKindNames))};
  if (type.kind == Kind::decimal) {
    type.precision = static_cast<uint8_t>(number_after('(', kMaxDecimalDigits));
    type.scale = static_cast<uint8_t>(number_after(',', type.precision));
  } else if (has_seconds(type.kind)) {
    type.scale = static_cast<uint8_t>(number_after('(', kTickDigits));
  } else {
    type.length = static_cast<uint32_t>(number_after('(', UINT32_MAX));
  }
  if (name_of(type) != name) throw Error(Cause::usage, fmt::format("'{}' is not a known type", name));
  return type;
}

}  // namespace tablehaul
