#include "table/value_hash.h"

#include <fmt/format.h>
#define XXH_INLINE_ALL  // most values are a few bytes, for which the call would cost more than the hash
#include <xxhash.h>

#include <bit>
#include <cmath>

#include "table/column_text.h"
#include "table/convert.h"
#include "table/number_text.h"
#include "table/values.h"

namespace tablehaul {
namespace {

constexpr uint64_t kNull = 0x6E756C6C6E756C6C;
constexpr uint64_t kSalt = 0x9E3779B97F4A7C15;

// 1.50, 1.5 and 15e-1 are one number.
uint64_t hash_number(std::string_view text, std::string& digits) {
  const std::optional<NumberParts> parts = split_number(text);
  if (!parts) return hash_bytes(text);
  digits.assign(parts->whole).append(parts->fraction);
  const size_t first = digits.find_first_not_of('0');
  if (first == std::string::npos) return kSalt;
  const size_t end = digits.find_last_not_of('0') + 1;
  const int64_t power = parts->exponent.value_or(0) + std::ssize(parts->whole) - static_cast<int64_t>(end);
  return scramble(hash_bytes(std::string_view(digits).substr(first, end - first)) +
                  2 * static_cast<uint64_t>(power) + (parts->is_negative ? 1 : 0));
}

bool is_whole(Kind kind) { return kind <= Kind::int64; }

bool is_stored_as(const Type& stored, const Type& type) {
  if (is_text(type.kind)) return is_text(stored.kind);
  if (is_whole(type.kind)) return is_whole(stored.kind);
  return stored.kind == type.kind && (type.kind != Kind::decimal || stored.scale == type.scale);
}

}  // namespace

uint64_t hash_bytes(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string fingerprint(std::string_view text) { return fmt::format("{:016x}", hash_bytes(text)); }

Type type_to_compare(const Type& left, const Type& right) {
  const auto is_untyped = [](const Type& type) { return type.kind >= Kind::string; };
  Type type = is_untyped(left) ? right : is_untyped(right) ? left : type_for_both(left, right);
  if (is_untyped(type) && left.kind <= Kind::number && right.kind <= Kind::number)
    type = {.kind = Kind::number};
  if (std::minmax({left.kind, right.kind}) == std::pair(Kind::date, Kind::timestamp))
    type = {.kind = Kind::timestamp};
  if (has_seconds(type.kind)) type.scale = kTickDigits;
  type.length = 0;
  return is_untyped(type) ? Type{} : type;
}

std::span<const uint64_t> ValueHasher::hash(const Column& column) {
  hashes_.resize(column.rows);
  hash_as_type(column);
  for (size_t row = 0; keeps_zeros_ && row < column.rows; ++row) {
    const std::string_view text = column.bytes_at(row);
    if (text.starts_with('+') || (text.size() > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9'))
      hashes_[row] = hash_bytes(text);
  }
  return hashes_;
}

void ValueHasher::hash_as_type(const Column& column) {
  const Column& given = is_stored_as(column.type, type_) ? column : as_text(column, text_);
  if (is_stored_as(given.type, type_)) {
    hash_stored(given);
    return;
  }
  std::vector<size_t> misfits;
  Losses none;
  convert_text(given,
               {.type = type_,
                .spelling = &given == &column ? spelling_ : Spelling{.decimal_mark = '.'},
                .refuses_rounding = true},
               typed_, none, [&](size_t row, Misfit /*misfit*/) { misfits.push_back(row); });
  hash_stored(typed_);
  for (const size_t row : misfits) hashes_[row] = hash_bytes(given.bytes_at(row));
}

void ValueHasher::hash_stored(const Column& column) {
  const auto each = [&]<class T>(T /*kind*/, auto bits_of) {
    const T* values = column.data.as<T>();
    for (size_t row = 0; row < column.rows; ++row)
      hashes_[row] = scramble(static_cast<uint64_t>(bits_of(values[row])) + kSalt);
  };
  const auto of_float = [](double value) { return std::isnan(value) ? 1 : std::bit_cast<uint64_t>(value); };
  using Pair = std::array<uint64_t, 2>;
  std::string digits;
  switch (type_.kind) {
    case Kind::float32: each(float(), of_float); break;
    case Kind::float64: each(double(), of_float); break;
    case Kind::date: each(int32_t(), std::identity()); break;
    case Kind::decimal:
    case Kind::uuid:
    case Kind::timestamp_offset:
      each(Pair(), [&](const Pair& value) {
        return value[0] + (ignores_offsets_ && type_.kind == Kind::timestamp_offset ? 0 : scramble(value[1]));
      });
      break;
    case Kind::number:
      for (size_t row = 0; row < column.rows; ++row) hashes_[row] = hash_number(column.bytes_at(row), digits);
      break;
    case Kind::binary:
    case Kind::string:
    case Kind::variant:
      for (size_t row = 0; row < column.rows; ++row) hashes_[row] = hash_bytes(column.bytes_at(row));
      break;
    default: each(int64_t(), std::identity());
  }
  for (size_t row = 0; column.null_count > 0 && row < column.rows; ++row) {
    if (column.is_null(row)) hashes_[row] = kNull;
  }
}

}  // namespace tablehaul
