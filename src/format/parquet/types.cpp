#include "format/parquet/types.h"

#include <fmt/format.h>
#include <simdutf.h>

#include <array>

#include "format/records.h"
#include "table/values.h"

namespace tablehaul::parquet {
namespace {

// The members of the LogicalType union.
enum Logical : uint8_t {
  kNone = 0,
  kString = 1,
  kEnum = 4,
  kDecimal = 5,
  kDate = 6,
  kTime = 7,
  kTimestamp = 8,
  kInteger = 10,
  kNull = 11,
  kJson = 12,
  kUuid = 14,
  kFloat16 = 15,
  kInterval = 255
};

struct Element {
  std::string name;
  size_t physical = 0;
  size_t fixed_size = 0;
  size_t repetition = 0;
  size_t children = 0;
  size_t precision = 0;
  size_t scale = 0;
  int logical = kNone;
  int second_digits = 0;
  bool is_utc = true;
  size_t bits = 0;
  bool is_signed = true;
};

// Files from before LogicalType have only this.
void apply_converted_type(Element& element, size_t converted) {
  if (converted == 0 || converted == 4 || converted == 19) element.logical = kString;
  if (converted == 5 || converted == 6) element.logical = static_cast<int>(converted);
  if (converted == 21) element.logical = kInterval;
  if (converted >= 7 && converted <= 10) {
    element.logical = converted <= 8 ? kTime : kTimestamp;
    element.second_digits = converted % 2 == 1 ? 3 : 6;
  }
  if (converted >= 11 && converted <= 18) {
    element.logical = kInteger;
    element.is_signed = converted >= 15;
    element.bits = size_t{8} << ((converted - 11) % 4);
  }
}

void read_logical_type(ThriftReader& in, Element& element) {
  in.structure([&](int logical) {
    element.logical = logical;
    in.structure([&](int field) {
      const bool is_temporal = logical == kTime || logical == kTimestamp;
      if (logical == kDecimal && field <= 2) (field == 1 ? element.scale : element.precision) = in.size();
      if (is_temporal && field == 1) element.is_utc = in.boolean();
      if (is_temporal && field == 2) in.structure([&](int unit) { element.second_digits = 3 * unit; });
      if (logical == kInteger && field == 1) element.bits = in.size();
      if (logical == kInteger && field == 2) element.is_signed = in.boolean();
    });
  });
}

Element read_element(ThriftReader& in) {
  Element element;
  in.structure([&](int field) {
    switch (field) {
      case 1: element.physical = in.size(); break;
      case 2: element.fixed_size = static_cast<uint32_t>(in.integer()); break;
      case 3: element.repetition = in.size(); break;
      case 4: element.name = in.binary(); break;
      case 5: element.children = in.size(); break;
      case 6: apply_converted_type(element, in.size()); break;
      case 7: element.scale = static_cast<uint32_t>(in.integer()); break;
      case 8: element.precision = static_cast<uint32_t>(in.integer()); break;
      case 10: read_logical_type(in, element); break;
      default: break;
    }
  });
  if (element.physical > 7 || !simdutf::validate_utf8(element.name.data(), element.name.size()))
    throw corrupt("its schema is malformed");
  return element;
}

Type integer_type(const Element& element, bool is_wide) {
  const size_t bits = element.logical == kInteger ? element.bits : is_wide ? 64 : 32;
  if (element.is_signed) return {.kind = is_wide ? Kind::int64 : bits <= 16 ? Kind::int16 : Kind::int32};
  if (is_wide) return {.kind = Kind::decimal, .precision = 20};
  return {.kind = bits == 8 ? Kind::uint8 : bits == 16 ? Kind::int32 : Kind::int64};
}

std::optional<Type> type_of(const Element& element) {
  const auto physical = static_cast<Physical>(element.physical);
  const bool is_integer = physical == Physical::int32 || physical == Physical::int64;
  const bool is_bytes =
      physical == Physical::bytes || (physical == Physical::fixed_bytes && element.fixed_size > 0);
  const auto seconds = static_cast<uint8_t>(std::min(element.second_digits, kTickDigits));
  const bool has_unit = is_integer && element.second_digits >= 3 && element.second_digits <= 9;
  const auto only_if = [](bool condition, Type type) {
    return condition ? std::optional(type) : std::nullopt;
  };
  switch (element.logical) {
    case kString:
    case kEnum:
    case kJson: return only_if(is_bytes, {});
    case kDecimal:
      return only_if(
          (is_integer || is_bytes) && element.precision <= kMaxDecimalDigits &&
              element.scale <= element.precision,
          {Kind::decimal, static_cast<uint8_t>(element.precision), static_cast<uint8_t>(element.scale)});
    case kDate: return only_if(is_integer, {Kind::date});
    case kTime: return only_if(has_unit, {Kind::time, 0, seconds});
    case kTimestamp:
      return only_if(has_unit, {element.is_utc ? Kind::timestamp_offset : Kind::timestamp, 0, seconds});
    case kUuid:
      return only_if(physical == Physical::fixed_bytes && element.fixed_size == sizeof(Uuid), {Kind::uuid});
    case kFloat16:
    case kInterval: return std::nullopt;
    default: break;
  }
  if (is_integer) return integer_type(element, physical == Physical::int64);
  if (physical == Physical::int96) return Type{Kind::timestamp, 0, kTickDigits};
  if (physical == Physical::boolean) return Type{Kind::boolean};
  if (physical == Physical::float32 || physical == Physical::float64)
    return Type{physical == Physical::float32 ? Kind::float32 : Kind::float64};
  return only_if(is_bytes, {Kind::binary});
}

void write_logical_type(ThriftWriter& out, const StoredColumn& column) {
  const Type& type = column.field.type;
  const auto annotate = [&](std::optional<int> converted, Logical logical,
                            const std::function<void()>& fields) {
    if (converted) out.i32(6, *converted);
    if (logical == kDecimal) {
      out.i32(7, type.scale);
      out.i32(8, type.precision);
    }
    out.structure(10, [&] { out.structure(logical, fields); });
  };
  const auto integer = [&](int converted, char bits) {
    annotate(converted, kInteger, [&] {
      out.byte(1, bits);
      out.boolean(2, type.kind != Kind::uint8);
    });
  };
  if (has_seconds(type.kind)) {
    const bool is_utc = type.kind == Kind::timestamp_offset;
    // Old readers know only the converted type, so it is written for local times too, as Arrow does.
    annotate(column.second_digits == 6 ? std::optional(type.kind == Kind::time ? 8 : 10) : std::nullopt,
             type.kind == Kind::time ? kTime : kTimestamp, [&] {
               out.boolean(1, is_utc);
               out.structure(2, [&] { out.structure(column.second_digits / 3); });
             });
  }
  if (type.kind == Kind::uint8) integer(11, 8);
  if (type.kind == Kind::int16) integer(16, 16);
  if (type.kind == Kind::date) annotate(6, kDate, [] {});
  if (type.kind == Kind::uuid) annotate(std::nullopt, kUuid, [] {});
  if (is_text(type.kind)) annotate(0, kString, [] {});
  if (type.kind == Kind::decimal) {
    annotate(5, kDecimal, [&] {
      out.i32(1, type.scale);
      out.i32(2, type.precision);
    });
  }
}

}  // namespace

size_t StoredColumn::value_size() const {
  return physical == Physical::fixed_bytes
             ? fixed_size
             : std::array<size_t, 7>{0, 4, 8, 12, 4, 8, 0}.at(static_cast<size_t>(physical));
}

StoredColumn stored_form_of(const Field& field, bool nanoseconds) {
  StoredColumn column{.field = field};
  const Type& type = field.type;
  if (type.kind == Kind::boolean) {
    column.physical = Physical::boolean;
  } else if (type.kind <= Kind::int32 || type.kind == Kind::date ||
             (type.kind == Kind::decimal && type.precision <= 9)) {
    column.physical = Physical::int32;
  } else if (type.kind == Kind::int64 || has_seconds(type.kind) ||
             (type.kind == Kind::decimal && type.precision <= 18)) {
    column.physical = Physical::int64;
  } else if (type.kind == Kind::float32 || type.kind == Kind::float64) {
    column.physical = type.kind == Kind::float32 ? Physical::float32 : Physical::float64;
  } else if (has_fixed_width(type.kind)) {
    column.physical = Physical::fixed_bytes;
    column.fixed_size = 16;
  }
  if (has_seconds(type.kind))
    column.second_digits = type.scale > 6 && (nanoseconds || type.kind == Kind::time) ? 9 : 6;
  return column;
}

void write_schema(ThriftWriter& out, int field, const std::vector<StoredColumn>& columns) {
  out.list(field, ThriftType::structure, columns.size() + 1);
  out.structure(0, [&] {
    out.binary(4, "schema");
    out.i32(5, std::ssize(columns));
  });
  for (const StoredColumn& column : columns) {
    out.structure(0, [&] {
      out.i32(1, static_cast<int>(column.physical));
      if (column.fixed_size > 0) out.i32(2, static_cast<int64_t>(column.fixed_size));
      out.i32(3, 1);  // optional
      out.binary(4, column.field.name);
      write_logical_type(out, column);
    });
  }
}

std::vector<StoredColumn> read_schema(ThriftReader& in) {
  static constexpr std::array kPhysicalNames{"boolean", "int32",  "int64",      "int96",
                                             "float",   "double", "byte_array", "fixed_len_byte_array"};
  std::vector<StoredColumn> columns;
  bool is_root = true;
  size_t leaves = 0;
  size_t descendants_due = 0;  // of the last column, if it is nested
  in.list([&] {
    const Element element = read_element(in);
    if (std::exchange(is_root, false)) return;
    if (descendants_due > 0) {
      --descendants_due;
    } else {
      const bool is_nested = element.children > 0 || element.repetition > 1;
      const std::optional<Type> type = is_nested ? std::nullopt : type_of(element);
      const std::string_view stored_as =
          element.logical == kNull ? kAlwaysNull : kPhysicalNames.at(element.physical);
      columns.push_back(
          {.field = {element.name, type.value_or(Type{}), element.repetition != 0, std::string(stored_as)},
           .physical = static_cast<Physical>(element.physical),
           .fixed_size = element.fixed_size,
           .is_optional = element.repetition != 0,
           .is_unsigned = !element.is_signed,
           .second_digits = element.second_digits,
           .leaf = leaves,
           .obstacle = type        ? ""
                       : is_nested ? "it is a list, map or structure"
                                   : "its type is not supported"});
    }
    descendants_due += std::min<size_t>(element.children, UINT32_MAX);
    if (element.children == 0) ++leaves;
  });
  return columns;
}

}  // namespace tablehaul::parquet
