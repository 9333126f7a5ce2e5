#pragma once

// Parquet's types, and how ours map to them. The numbers are those of parquet.thrift.

#include "format/parquet/thrift.h"
#include "table/schema.h"

namespace tablehaul::parquet {

enum class Physical : uint8_t { boolean, int32, int64, int96, float32, float64, bytes, fixed_bytes };
enum class PageCodec : uint8_t { none = 0, snappy = 1, gzip = 2, brotli = 4, zstd = 6, lz4 = 7 };
enum class PageType : uint8_t { data = 0, dictionary = 2, data_v2 = 3 };
enum class Encoding : uint8_t {
  plain = 0,
  plain_dictionary = 2,
  rle = 3,
  delta = 5,
  delta_lengths = 6,
  delta_strings = 7,
  dictionary = 8,
  byte_stream_split = 9,
};

inline constexpr std::string_view kMagic = "PAR1";
// Footer metadata with our own type names, one a line, for what Parquet's lack: lengths and digits of
// seconds.
inline constexpr std::string_view kTypesKey = "tablehaul.types";

// A column as it is stored.
struct StoredColumn {
  Field field;
  Physical physical = Physical::bytes;
  size_t fixed_size = 0;
  bool is_optional = true;
  bool is_unsigned = false;
  int second_digits = 0;  // of a time or timestamp: 3, 6 or 9
  size_t leaf = 0;        // its place among a row group's chunks
  std::string obstacle;   // why it cannot be read, if it cannot

  size_t value_size() const;  // 0 for bytes and booleans
};

StoredColumn stored_form_of(const Field& field, bool nanoseconds);

// The footer's list of schema elements.
void write_schema(ThriftWriter& out, int field, const std::vector<StoredColumn>& columns);
std::vector<StoredColumn> read_schema(ThriftReader& in);

}  // namespace tablehaul::parquet
