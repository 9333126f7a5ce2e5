#pragma once

// The TDS decoder without sockets.

#include "db/mssql/tds/result_reader.h"
#include "db/mssql/tds/value_decoder.h"
#include "db/row_reader.h"
#include "parsers.h"

namespace tablehaul::tds {

// Gives recorded bytes, at most `step` at a time.
class Recording final : public Stream {
 public:
  Recording(std::string_view bytes, size_t step) : rest_(bytes), step_(step) {}

  size_t read(std::span<char> into) override {
    const size_t count = rest_.copy(into.data(), std::min(into.size(), step_));
    rest_.remove_prefix(count);
    return count;
  }
  void write(std::string_view /*bytes*/) override { fuzz::require(false, "reading sends nothing"); }

 private:
  std::string_view rest_;
  size_t step_;
};

class RecordedRows final : public RowReader {
 public:
  explicit RecordedRows(Stream& stream) : packets_(stream), result_(packets_) {
    Schema schema;
    for (const ColumnInfo& column : result_.columns()) schema.push_back(column.field);
    set_schema(schema);
  }

  void fetch(RawRows& rows, size_t target) override { result_.fetch(rows, target); }
  ColumnDecoder make_decoder(size_t column) const override {
    return make_value_decoder(result_.columns()[column]);
  }

 private:
  PacketReader packets_;
  ResultReader result_;
};

inline std::string packet(std::string_view payload, bool is_last) {
  const size_t size = payload.size() + kHeaderSize;
  return std::string{4, is_last ? '\1' : '\0', static_cast<char>(size >> 8), static_cast<char>(size), 0, 0, 0,
                     0} +
         std::string(payload);
}

}  // namespace tablehaul::tds
