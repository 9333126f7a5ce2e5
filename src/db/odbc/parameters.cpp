#include "db/odbc/parameters.h"

#include <simdutf.h>

#include <algorithm>
#include <cmath>

#include "base/quantity.h"
#include "table/column_text.h"

namespace tablehaul::odbc {
namespace {

using loading::put;

constexpr std::string_view kNull = "\xFF\xFF\xFF\xFF";
constexpr size_t kBlockBytes = 4 * kMiB;
constexpr size_t kMostRows = 2'000;

struct Binding {
  SQLSMALLINT c_type;
  SQLSMALLINT sql_type;
  SQLULEN size = 0;
};

// What ODBC has no exact structure for goes as text.
Binding binding_of(const Type& type, size_t width) {
  const bool is_long = width > 8'000;
  switch (type.kind) {
    case Kind::boolean: return {SQL_C_SBIGINT, SQL_BIT};
    case Kind::uint8:
    case Kind::int16:
    case Kind::int32: return {SQL_C_SBIGINT, SQL_INTEGER};
    case Kind::int64: return {SQL_C_SBIGINT, SQL_BIGINT};
    case Kind::float32: return {SQL_C_FLOAT, SQL_REAL};
    case Kind::float64: return {SQL_C_DOUBLE, SQL_DOUBLE};
    case Kind::decimal: return {SQL_C_CHAR, SQL_DECIMAL, type.precision};
    case Kind::date: return {SQL_C_CHAR, SQL_TYPE_DATE, 10};
    case Kind::timestamp: return {SQL_C_CHAR, SQL_TYPE_TIMESTAMP, type.scale == 0 ? 19U : 20U + type.scale};
    case Kind::binary:
      return {SQL_C_BINARY, static_cast<SQLSMALLINT>(is_long ? SQL_LONGVARBINARY : SQL_VARBINARY), width};
    case Kind::string:
      return {SQL_C_WCHAR, static_cast<SQLSMALLINT>(is_long ? SQL_WLONGVARCHAR : SQL_WVARCHAR), width / 2};
    default: return {SQL_C_CHAR, SQL_VARCHAR, width};
  }
}

template <class T>
void add_numbers(const Product& product, const Column& values, loading::Wire& wire, loading::Faults& faults) {
  wire.add_values<T>(values, sizeof(uint32_t) + sizeof(T), kNull, [&](char* out, T value, size_t row) {
    if constexpr (std::is_floating_point_v<T>) {
      if (!product.has_infinity && !std::isfinite(value))
        faults.refuse(row, "is no finite number, as it must be for");
    }
    return put(put<uint32_t>(out, sizeof value), value);
  });
}

void add_text(const Product& product, const Type& type, const Column& values, loading::Wire& wire,
              loading::Faults& faults) {
  std::string without_nul;
  wire.add(values, 2 * values.data.size() + values.rows * sizeof(uint32_t), kNull,
           [&](char* out, size_t row) {
             std::string_view value = values.bytes_at(row);
             if (!product.has_nul && value.contains('\0') &&
                 faults.lose(Loss::nul, row, "holds a NUL, which cannot be stored in")) {
               std::erase(without_nul = value, '\0');
               value = without_nul;
             }
             if (type.length > 0 && value.size() > type.length)
               value = within_characters(value, type.length, row, faults);
             if (!product.has_empty && value.empty())
               faults.lose(Loss::empty_vs_null, row, "is empty, and so would be NULL in");
             const size_t size =
                 2 * simdutf::convert_valid_utf8_to_utf16(
                         value.data(), value.size(), reinterpret_cast<char16_t*>(out + sizeof(uint32_t)));
             return put(out, static_cast<uint32_t>(size)) + size;
           });
}

}  // namespace

void encode_values(const Product& product, const loading::ColumnType& column, const Column& values,
                   loading::Wire& wire, loading::Faults& faults) {
  const Type& type = column.type;
  if (type.kind <= Kind::int64) return add_numbers<int64_t>(product, values, wire, faults);
  if (type.kind == Kind::float32) return add_numbers<float>(product, values, wire, faults);
  if (type.kind == Kind::float64) return add_numbers<double>(product, values, wire, faults);
  if (type.kind == Kind::string) return add_text(product, type, values, wire, faults);
  for (size_t row = 0; column.name == "timestamptz" && row < values.rows; ++row) {
    if (values.data.as<OffsetTimestamp>()[row].offset_minutes != 0)
      faults.lose(Loss::time_offset, row, "has an offset, which cannot be kept in");
  }
  wire.add_strings(type.kind == Kind::binary ? values : as_text(values, wire.scratch), sizeof(uint32_t),
                   kNull, [&](char* out, std::string_view value, size_t row) {
                     if (type.length > 0 && value.size() > type.length) {
                       faults.cut(row, value.size(), "byte");
                       value = value.substr(0, type.length);
                     }
                     return copy_padded(put(out, static_cast<uint32_t>(value.size())), value.data(),
                                        value.size());
                   });
}

Inserter::Inserter(const Connection& connection, const std::string& sql,
                   const std::vector<loading::TargetColumn>& columns)
    : statuses_(kMostRows), statement_(connection) {
  for (const loading::TargetColumn& column : columns) parameters_.emplace_back(column.type.type);
  Wide text(sql);
  statement_.call(
      [&](SQLHSTMT statement) { return SQLPrepareW(statement, text.data(), text.size<SQLINTEGER>()); });
  statement_.set(SQL_ATTR_PARAM_STATUS_PTR, statuses_.data());
  statement_.set(SQL_ATTR_PARAMS_PROCESSED_PTR, &processed_);
}

uint64_t Inserter::insert(std::string_view rows) {
  uint64_t inserted = 0;
  while (!rows.empty()) {
    const size_t count = measure_block(rows);
    rows = {fill_block(rows.data(), count), rows.end()};
    inserted += execute(count);
  }
  return inserted;
}

// Every value of a column takes the room of its longest, so a long one ends the block.
size_t Inserter::measure_block(std::string_view rows) {
  for (Parameter& parameter : parameters_)
    parameter.width = parameter.type.kind == Kind::float32 ? sizeof(float) : sizeof(int64_t);
  std::vector<size_t> widths(parameters_.size());
  size_t count = 0;
  for (const char* at = rows.begin(); at != rows.end() && count < kMostRows; ++count) {
    size_t row_width = 0;
    for (size_t index = 0; index < widths.size(); ++index) {
      const auto size = static_cast<size_t>(std::max(load<int32_t>(at), 0));
      row_width += widths[index] = std::max(parameters_[index].width, size);
      at += sizeof(int32_t) + size;
    }
    if (count > 0 && row_width * (count + 1) > kBlockBytes) break;
    for (size_t index = 0; index < widths.size(); ++index) parameters_[index].width = widths[index];
  }
  return count;
}

const char* Inserter::fill_block(const char* at, size_t count) {
  for (Parameter& parameter : parameters_) {
    parameter.values.reset(count * parameter.width);
    parameter.sizes.resize(count);
  }
  for (size_t row = 0; row < count; ++row) {
    for (Parameter& parameter : parameters_) {
      const auto size = static_cast<size_t>(std::max<SQLLEN>(parameter.sizes[row] = load<int32_t>(at), 0));
      std::memcpy(parameter.values.data() + row * parameter.width, at + sizeof(int32_t), size);
      at += sizeof(int32_t) + size;
    }
  }
  return at;
}

uint64_t Inserter::execute(size_t count) {
  statement_.set(SQL_ATTR_PARAMSET_SIZE, count);
  for (SQLUSMALLINT number = 1; Parameter& parameter : parameters_) {
    const Binding binding = binding_of(parameter.type, parameter.width);
    statement_.check(SQLBindParameter(statement_.handle(), number++, SQL_PARAM_INPUT, binding.c_type,
                                      binding.sql_type, binding.size, parameter.type.scale,
                                      parameter.values.data(), static_cast<SQLLEN>(parameter.width),
                                      parameter.sizes.data()));
  }
  std::ranges::fill(statuses_, SQL_PARAM_SUCCESS);
  processed_ = count;
  statement_.call(SQLExecute);
  // One row's failure is only a warning about the block.
  if (std::ranges::contains(statuses_, SQL_PARAM_ERROR)) statement_.check(SQL_ERROR);
  // A driver counts for the whole block, or for each row in turn, or not at all.
  uint64_t inserted = 0;
  bool is_counted = false;
  do {
    SQLLEN rows = -1;
    SQLRowCount(statement_.handle(), &rows);
    is_counted |= rows >= 0;
    inserted += static_cast<uint64_t>(std::max<SQLLEN>(rows, 0));
  } while (statement_.check(SQLMoreResults(statement_.handle())));
  return is_counted ? inserted : processed_;
}

}  // namespace tablehaul::odbc
