#pragma once

#include "format/parquet/types.h"
#include "table/batch.h"
#include "table/losses.h"

namespace tablehaul::parquet {

// One column of a row group, as Parquet stores it: which rows have a value, and then only those values. Those
// of up to eight bytes are each held in a word, and longer ones as bytes.
class ColumnValues {
 public:
  explicit ColumnValues(const StoredColumn& stored) : stored_(&stored) { clear(); }

  // Refuses a value that Parquet's type cannot hold.
  void append(const Column& column, const Place& place, Column& scratch);
  void clear();

  const StoredColumn& stored() const { return *stored_; }
  bool holds_bytes() const { return stored_->physical >= Physical::bytes; }
  size_t footprint() const { return presence_.size() + words_.size() + bytes_.size(); }

  const char* presence() const { return presence_.data(); }  // a bit for each row
  const int64_t* words() const { return words_.as<int64_t>(); }
  const char* bytes() const { return bytes_.data(); }
  std::string_view bytes_at(size_t index) const {
    return {bytes_.data() + words()[index], bytes_.data() + words()[index + 1]};
  }

 private:
  void append_presence(const Column& column);
  void append_bytes(const Column& column);
  void append_times(const Column& column, const Place& place);
  void append_decimals(const Column& column, const Place& place);

  template <class T, class Convert>
  void append_words(const Column& column, const T* values, Convert convert);
  template <class T, class Convert>
  void append_sixteens(const Column& column, Convert convert);

  const StoredColumn* stored_;
  size_t rows_ = 0;
  Buffer presence_;
  Buffer words_;  // the values, or the offsets of their bytes
  Buffer bytes_;
};

}  // namespace tablehaul::parquet
