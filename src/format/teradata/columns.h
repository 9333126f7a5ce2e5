#pragma once

#include "table/raw_rows.h"

namespace tablehaul::teradata {

// A column as an export has it.
struct StoredColumn {
  enum class Form : uint8_t {
    integer,
    floating,
    decimal,
    number,
    date,
    characters,
    spelled,
    interval,
    period,
    bytes
  };

  Field field;
  Form form = Form::characters;
  uint32_t size = 0;         // exactly, or with a prefix at most
  uint8_t prefix = 0;        // the bytes of its length
  uint8_t digits = 0;        // of the seconds in a period
  Kind bounds = Kind::date;  // of a period
  bool is_large = false;     // so that FastExport cannot export it
};

// The session's character set, and its date form.
struct Session {
  std::string encoding;
  bool has_ansi_dates = false;
};

// From SHOW TABLE's output, or a list of columns.
std::vector<StoredColumn> parse_columns(std::string_view schema, const Session& session);

// Without indicators, a date or a time that cannot be one is NULL.
ColumnDecoder make_decoder(const StoredColumn& column, const Session& session, bool has_indicators);

}  // namespace tablehaul::teradata
