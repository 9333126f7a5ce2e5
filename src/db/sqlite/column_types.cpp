#include "db/sqlite/column_types.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "base/text.h"
#include "db/sqlite/database.h"
#include "table/column_text.h"
#include "table/number_text.h"
#include "table/schema_text.h"

namespace tablehaul::sqlite {
namespace {

using loading::ColumnType;
using loading::Faults;
using loading::put;
using loading::Wire;

constexpr std::string_view kNull = "\x05";
static_assert(SQLITE_NULL == 5);
constexpr size_t kLongestValue = 1'000'000'000;

char* put_bytes(char* out, char storage_class, std::string_view value) {
  return copy_padded(put(put(out, storage_class), static_cast<uint32_t>(value.size())), value.data(),
                     value.size());
}

template <class Float>
void add_floats(const Column& values, Wire& wire, Faults& faults) {
  wire.add_values<Float>(values, 9, kNull, [&faults](char* out, Float value, size_t row) {
    if (std::isnan(value)) faults.refuse(row, "would become NULL in SQLite's");
    return put(put<char>(out, SQLITE_FLOAT), double{value});
  });
}

// For a value that says which class it is of, as SQLite's own and JSON's do. Null for any other.
char* put_in_own_class(char* out, const Column& text, size_t row) {
  const std::string_view value = text.bytes_at(row);
  if (text.has_mark(row, Mark::blob)) {
    const std::string bytes = parse_hex(value).value_or("");
    return std::ranges::copy(bytes, put(put<char>(out, SQLITE_BLOB), static_cast<uint32_t>(bytes.size())))
        .out;
  }
  const bool is_literal = text.has_mark(row, Mark::literal);
  int64_t whole = 0;
  if ((is_literal || text.has_mark(row, Mark::integer)) &&
      std::from_chars(value.begin(), value.end(), whole) == std::from_chars_result{value.end(), {}})
    return put(put<char>(out, SQLITE_INTEGER), whole);
  if (!text.has_mark(row, Mark::real) &&
      !(is_literal && is_json_number(value) && is_exact_as_double(value, true)))
    return nullptr;
  double real = 0;
  std::from_chars(value.begin(), value.end(), real);
  return put(put<char>(out, SQLITE_FLOAT), real);
}

// In a column of no type, which keeps each value as it is given.
void add_to_untyped(const Column& text, Wire& wire) {
  wire.add_strings(text, 9, kNull, [&](char* out, std::string_view value, size_t row) {
    char* end = put_in_own_class(out, text, row);
    return end != nullptr ? end : put_bytes(out, SQLITE_TEXT, value);
  });
}

// In a column that turns numbers into integers or doubles. One that is declared as a number may lose the
// zeros at its end; other text must come back as it was.
void add_to_numeric(const Column& text, bool is_number, Wire& wire, Faults& faults) {
  wire.add_strings(
      text, 9, kNull, [is_number, &text, &faults](char* out, std::string_view value, size_t row) {
        if (char* end = is_number || text.is_json_literal(row) ? nullptr : put_in_own_class(out, text, row))
          return end;
        const std::string_view digits = trim(value);
        if (!split_number(digits)) return put_bytes(out, SQLITE_TEXT, value);
        const std::optional<Number> number = parse_number(digits);
        const bool is_spelled_alike =
            is_number || (is_plain_number(value) && !(value.contains('.') && value.ends_with('0')));
        if (const std::optional<Int128> whole = number ? number->scaled(0) : std::nullopt;
            whole && *whole == static_cast<int64_t>(*whole) && is_spelled_alike &&
            (is_number || !number->has_exponent))
          return put(put<char>(out, SQLITE_INTEGER), static_cast<int64_t>(*whole));
        double nearest = 0;
        std::from_chars(digits.begin(), digits.end(), nearest);
        const std::string_view significant =
            is_number && number && !number->has_exponent && digits.contains('.')
                ? digits.substr(0, digits.find_last_not_of('0') + 1)
                : digits;
        if (!is_spelled_alike || !is_exact_as_double(significant, is_number))
          faults.refuse(row, "would be changed by SQLite, as a number of at most 15 digits in");
        return put(put<char>(out, SQLITE_FLOAT), nearest);
      });
}

// A double tells all numbers of up to 15 digits apart.
bool has_only_short_decimals(const Column& values) {
  constexpr size_t kDigits = 15;
  const auto is_short = [](Int128 value) {
    return -kPowersOfTen[kDigits] < value && value < kPowersOfTen[kDigits];
  };
  return values.type.kind == Kind::decimal && values.type.scale <= kDigits &&
         std::ranges::all_of(std::span(values.data.as<Int128>(), values.rows), is_short);
}

// As add_to_numeric would. Both sides of the division are exact, so it gives the nearest double.
void add_short_decimals(const Column& values, Wire& wire) {
  const auto unit = static_cast<double>(kPowersOfTen.at(values.type.scale));
  wire.add_values<Int128>(values, 9, kNull, [unit](char* out, Int128 value, size_t) {
    const double nearest = static_cast<double>(static_cast<int64_t>(value)) / unit;
    const auto whole = static_cast<int64_t>(nearest);
    return static_cast<double>(whole) == nearest ? put(put<char>(out, SQLITE_INTEGER), whole)
                                                 : put(put<char>(out, SQLITE_FLOAT), nearest);
  });
}

}  // namespace

ColumnType type_for(const Type& wanted) {
  switch (wanted.kind) {
    case Kind::boolean: return type_declared_as("BOOLEAN");
    case Kind::float32:
    case Kind::float64: return type_declared_as("REAL");
    case Kind::decimal:
      return type_declared_as(fmt::format("{}({},{})", kExactNumber, wanted.precision, wanted.scale));
    case Kind::number: return type_declared_as(std::string(kExactNumber));
    case Kind::date: return type_declared_as("DATE");
    case Kind::time: return type_declared_as(fmt::format("TIME({})", wanted.scale));
    case Kind::timestamp: return type_declared_as(fmt::format("TIMESTAMP({})", wanted.scale));
    case Kind::timestamp_offset: return type_declared_as(fmt::format("DATETIMEOFFSET({})", wanted.scale));
    case Kind::uuid: return type_declared_as("UUID");
    case Kind::binary: return type_declared_as("BLOB");
    case Kind::string:
    case Kind::variant:
      return type_declared_as(wanted.length == 0 ? "TEXT" : fmt::format("VARCHAR({})", wanted.length));
    default: return type_declared_as("INTEGER");
  }
}

ColumnType type_declared_as(const std::string& declared) {
  const Affinity affinity = affinity_of(declared);
  const bool is_exact = declared.starts_with(kExactNumber);
  Type stated{.kind = Kind::variant};
  try {
    stated = parse_sql_type(is_exact ? "decimal" + declared.substr(kExactNumber.size()) : declared).type;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): any words will do for SQLite
  }
  ColumnType type{.type = {.kind = Kind::variant}, .name = "", .declaration = declared};
  if (affinity == Affinity::integer) type.type.kind = Kind::int64;
  if (affinity == Affinity::real) type.type.kind = Kind::float64;
  if (affinity == Affinity::blob && !declared.empty()) type.type.kind = Kind::binary;
  if (affinity == Affinity::text) type.type = is_exact || stated.kind == Kind::string ? stated : Type{};
  if (affinity == Affinity::numeric) {
    type.name = "numeric";
    // Times are text here, so without a stated scale each keeps its own spelling.
    const bool is_typed = stated.kind == Kind::boolean || stated.kind == Kind::decimal ||
                          stated.kind == Kind::number || stated.kind == Kind::date ||
                          stated.kind == Kind::uuid || (has_seconds(stated.kind) && declared.contains('('));
    type.type = is_typed ? stated : Type{.kind = Kind::variant};
  }
  return type;
}

void encode_values(const ColumnType& type, const Column& values, Wire& wire, Faults& faults) {
  const Kind kind = values.type.kind;
  if (kind <= Kind::int64) {
    wire.add_values<int64_t>(values, 9, kNull, [](char* out, int64_t value, size_t) {
      return put(put<char>(out, SQLITE_INTEGER), value);
    });
  } else if (kind == Kind::float64) {
    add_floats<double>(values, wire, faults);
  } else if (kind == Kind::float32) {
    add_floats<float>(values, wire, faults);
  } else if (type.name == "numeric" && has_only_short_decimals(values)) {
    add_short_decimals(values, wire);
  } else if (type.name == "numeric" && (is_text(kind) || kind == Kind::decimal)) {
    add_to_numeric(as_text(values, wire.scratch), is_number(kind), wire, faults);
  } else if (type.type.kind == Kind::variant && is_text(kind) && !values.marks.empty()) {
    add_to_untyped(values, wire);
  } else {
    const char storage_class = kind == Kind::binary ? SQLITE_BLOB : SQLITE_TEXT;
    const size_t most = type.type.length > 0 ? type.type.length : kLongestValue;
    wire.add_strings(kind == Kind::binary ? values : as_text(values, wire.scratch), 5, kNull,
                     [=, &faults](char* out, std::string_view value, size_t row) {
                       if (value.size() > most) [[unlikely]] {
                         if (value.size() > kLongestValue)
                           faults.refuse(row, "is longer than the 1 GB that fits in");
                         if (most < kLongestValue)
                           value = loading::within_characters(value, most, row, faults);
                       }
                       return put_bytes(out, storage_class, value);
                     });
  }
}

}  // namespace tablehaul::sqlite
