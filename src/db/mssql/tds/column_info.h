#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "db/mssql/tds/wire.h"
#include "table/schema.h"

namespace tablehaul::tds {

// How a row says where a value ends.
enum class Framing : uint8_t {
  fixed,         // no prefix, never NULL
  byte_length,   // 0 is NULL
  short_length,  // 0xFFFF is NULL
  long_length,   // 0 is NULL; sql_variant
  chunks,        // the (max) types, xml and CLR types
  text_pointer,  // text, ntext and image
};

// What a value's bytes mean.
enum class Encoding : uint8_t {
  bit,
  integer,
  floating,
  money,
  decimal,
  datetime,
  date,
  time,
  datetime2,
  datetimeoffset,
  guid,
  binary,
  code_page_text,
  utf16_text,
  variant,
};

struct ColumnInfo {
  Field field;
  Framing framing = Framing::fixed;
  Encoding encoding = Encoding::binary;
  uint32_t size = 0;  // of every value if that is fixed, and otherwise the most; 0 for no limit
  int code_page = 0;
  std::string collation;  // its five bytes
};

// The body of a COLMETADATA token.
std::vector<ColumnInfo> read_columns(Cursor& in);

// The type at the start of a sql_variant value. The value itself is what remains in `in`.
ColumnInfo read_variant_type(MemoryCursor& in);

}  // namespace tablehaul::tds
