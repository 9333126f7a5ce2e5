#include "db/odbc/value_decoder.h"

#include "table/convert.h"
#include "table/transcode.h"

namespace tablehaul::odbc {
namespace {

template <class T, class Stored = T>
ColumnDecoder plain(const Type& type) {
  return [type](const RawColumn& raw, Column& column, const Place& /*place*/) {
    gather_values<T>(raw, type, column, [](std::string_view bytes, size_t /*row*/) {
      return static_cast<T>(load<Stored>(bytes.data()));
    });
  };
}

int64_t ticks_in(std::string_view bytes, const Type& type, size_t row, const Place& place) {
  const auto moment = load<SQL_TIMESTAMP_STRUCT>(bytes.data());
  const std::optional<int32_t> day = day_of(static_cast<uint32_t>(moment.year), moment.month, moment.day);
  if (!day || moment.hour > 23 || moment.minute > 59 || moment.second > 59)
    place.refuse(row, "the date or time is outside the calendar", "CAST it to text, in a --query.");
  const auto unit =
      static_cast<uint32_t>(100 * kPowersOfTen.at(static_cast<size_t>(kTickDigits - type.scale)));
  if (moment.fraction % unit != 0)
    place.lose(Loss::time_precision, row, "the time has more fraction digits than " + name_of(type),
               "CAST it to text, in a --query", "cut them");
  return day.value_or(0) * kTicksPerDay +
         (moment.hour * 3600 + moment.minute * 60 + moment.second) * kTicksPerSecond +
         (moment.fraction - moment.fraction % unit) / 100;
}

ColumnDecoder moment_decoder(const Type& type) {
  return [type](const RawColumn& raw, Column& column, const Place& place) {
    const auto ticks = [&](std::string_view bytes, size_t row) { return ticks_in(bytes, type, row, place); };
    if (type.kind == Kind::timestamp) {
      gather_values<int64_t>(raw, type, column, ticks);
    } else if (type.kind == Kind::date) {
      gather_values<int32_t>(raw, type, column, [&](std::string_view bytes, size_t row) {
        return static_cast<int32_t>(ticks(bytes, row) / kTicksPerDay);
      });
    } else {
      gather_values<OffsetTimestamp>(raw, type, column, [&](std::string_view bytes, size_t row) {
        return OffsetTimestamp{.utc_ticks = ticks(bytes, row), .offset_minutes = 0};
      });
    }
  };
}

ColumnDecoder spelled_decoder(const Type& type) {
  return [type, text = std::make_shared<Column>(), decode = make_text_decoder({}, "utf-8")](
             const RawColumn& raw, Column& column, const Place& place) {
    decode(raw, *text, place);
    bool stays_text = type.kind == Kind::number;
    Losses none;
    // Some drivers write a number with the locale's decimal comma.
    if (is_number(type.kind))
      std::replace(text->data.data(), text->data.data() + text->data.size(), ',', '.');
    if (!stays_text)
      convert_text(*text, {.type = type, .spelled = Spelled::freely, .spelling = {.decimal_mark = '.'}},
                   column, none, [&](size_t, Misfit) { stays_text = true; });
    if (stays_text) std::swap(column, *text);
  };
}

}  // namespace

Transfer transfer_of(const Field& field, SQLLEN sql_type) {
  const Kind kind = field.type.kind;
  if (is_integer(kind)) return {.c_type = SQL_C_SBIGINT, .size = sizeof(int64_t)};
  if (kind == Kind::float32) return {.c_type = SQL_C_FLOAT, .size = sizeof(float)};
  if (kind == Kind::float64) return {.c_type = SQL_C_DOUBLE, .size = sizeof(double)};
  if (kind == Kind::binary) return {.c_type = SQL_C_BINARY};
  // Of those with a zone, only PostgreSQL's are known to come in UTC, which its session is set to.
  const bool is_in_utc = sql_type == SQL_TYPE_TIMESTAMP && field.source_type == "timestamptz";
  if (kind == Kind::date || kind == Kind::timestamp || is_in_utc)
    return {.c_type = SQL_C_TYPE_TIMESTAMP, .size = sizeof(SQL_TIMESTAMP_STRUCT)};
  // ODBC's own structures have no room for a time's fraction, or for every decimal.
  return kind == Kind::string ? Transfer()
                              : Transfer{.c_type = SQL_C_CHAR, .size = kind == Kind::number ? size_t{0} : 64};
}

ColumnDecoder make_decoder(const Type& type, const Transfer& transfer) {
  switch (transfer.c_type) {
    case SQL_C_SBIGINT: return plain<int64_t>(type);
    case SQL_C_FLOAT: return plain<float>(type);
    case SQL_C_DOUBLE: return plain<double>(type);
    case SQL_C_TYPE_TIMESTAMP: return moment_decoder(type);
    case SQL_C_CHAR: return spelled_decoder(type);
    case SQL_C_WCHAR: return make_text_decoder(type, "utf-16le");
    default:
      return [type](const RawColumn& raw, Column& column, const Place& /*place*/) {
        gather_bytes(raw, type, column);
      };
  }
}

}  // namespace tablehaul::odbc
