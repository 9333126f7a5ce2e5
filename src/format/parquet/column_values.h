#pragma once

#include "format/parquet/types.h"
#include "table/batch.h"
#include "table/losses.h"

namespace tablehaul::parquet {

// One column's values for a row group, as Parquet stores them, with a place for every row. Those of up to
// eight bytes are each held in a word, and longer ones as bytes.
class ColumnValues {
 public:
  explicit ColumnValues(const StoredColumn& stored) : stored_(&stored) { clear(); }

  // Refuses a value that Parquet's type cannot hold.
  void append(const Column& column, const Place& place, Column& scratch);
  void clear();

  const StoredColumn& stored() const { return *stored_; }
  bool holds_bytes() const { return stored_->physical >= Physical::bytes; }
  size_t footprint() const { return words_.size() + bytes_.size(); }

  const char* presence() const { return has_nulls_ ? presence_.data() : nullptr; }  // 1 or 0 for each row
  const int64_t* words() const { return words_.as<int64_t>(); }
  std::string_view bytes_at(size_t row) const {
    return {bytes_.data() + words()[row], bytes_.data() + words()[row + 1]};
  }

 private:
  void append_presence(const Column& column);
  void append_bytes(const Column& column);
  void append_times(const Column& column, const Place& place);
  void append_decimals(const Column& column, const Place& place);

  template <class T, class Convert>
  void append_words(const Column& column, Convert convert);

  const StoredColumn* stored_;
  size_t rows_ = 0;
  bool has_nulls_ = false;
  Buffer presence_;
  Buffer words_;  // the values, or the offsets of their bytes
  Buffer bytes_;
};

}  // namespace tablehaul::parquet
