#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "table/spelling.h"

namespace tablehaul {

// The logical types, each with how a Column stores it.
enum class Kind : uint8_t {
  boolean,           // int64_t, 0 or 1
  uint8,             // int64_t
  int16,             // int64_t
  int32,             // int64_t
  int64,             // int64_t
  float32,           // float
  float64,           // double
  decimal,           // Int128, scaled by 10^scale
  number,            // text: an exact number with no fixed scale, or of more than 38 digits
  date,              // int32_t, days since 1970-01-01
  time,              // int64_t, ticks since midnight
  timestamp,         // int64_t, ticks since 1970-01-01
  timestamp_offset,  // OffsetTimestamp
  uuid,              // Uuid
  binary,            // offsets and bytes
  string,            // offsets and valid UTF-8
  variant,           // text: each value has a type of its own
};

inline bool has_fixed_width(Kind kind) { return kind < Kind::binary && kind != Kind::number; }

inline bool is_text(Kind kind) { return kind >= Kind::string || kind == Kind::number; }
inline bool is_integer(Kind kind) { return kind > Kind::boolean && kind <= Kind::int64; }
inline bool is_number(Kind kind) { return kind > Kind::boolean && kind <= Kind::number; }
inline bool has_seconds(Kind kind) { return kind >= Kind::time && kind <= Kind::timestamp_offset; }

struct Type {
  Kind kind = Kind::string;
  uint8_t precision = 0;  // of a decimal
  uint8_t scale = 0;      // digits after the point, of a decimal or of seconds
  uint32_t length = 0;    // most characters or bytes of a string or binary; 0 for no limit

  bool operator==(const Type&) const = default;
};

// The name in manifests: "int32", "decimal(10,2)", "timestamp(3)", "string(50)".
std::string name_of(const Type& type);
Type type_named(std::string_view name);

// Who says what a field's type is.
enum class Basis : uint8_t {
  stored,    // a database, Parquet or a manifest
  declared,  // the user
  sampled,   // the first rows; Source::settle_schema can look at the rest
  guessed,   // the rows so far, and nothing more can be had
};

struct Field {
  std::string name;
  Type type;
  bool nullable = true;
  std::string source_type;  // as the source calls it, such as "nvarchar(50)"
  Basis basis = Basis::stored;
  Spelling spelling;         // for whoever converts its text
  size_t column_number = 0;  // in the table that takes it, from 1, if a format file says
};

using Schema = std::vector<Field>;

// Digits before the point, of an integer or a decimal.
int whole_digits(const Type& type);

// One that holds the values of both, or else text.
Type type_for_both(const Type& left, const Type& right);

// By name and type.
bool same_columns(const Schema& left, const Schema& right);

// Calls them column1, column2 and so on, by their place.
void name_unnamed_columns(Schema& schema);

// For a `format` whose readers would drop one of two columns with the same name.
void require_distinct_names(const Schema& schema, std::string_view format);

}  // namespace tablehaul
