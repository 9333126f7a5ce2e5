#pragma once

#include <functional>

#include "base/error.h"
#include "pipeline/source.h"
#include "table/raw_rows.h"
#include "table/row_window.h"

namespace tablehaul {

// What every database's reader shares: rows are fetched raw, then decoded by column in batches that fit the
// cache.
class RowReader : public Reader {
 public:
  const Schema& schema() const final { return schema_; }
  std::unique_ptr<Chunk> make_chunk(Losses& losses) final;

  // Adds whole rows to the empty `rows` until their footprint reaches `target`. Adds none only at the end,
  // once the database has confirmed the result.
  virtual void fetch(RawRows& rows, size_t target) = 0;

  virtual ColumnDecoder make_decoder(size_t column) const = 0;

  void limit_to(const RowWindow& window) final { window_ = window; }

 protected:
  // Unnamed columns are called column1, column2 and so on.
  void set_schema(Schema schema);

 private:
  class RowChunk;

  Schema schema_;
  RowWindow window_;
  uint64_t rows_fetched_ = 0;
};

Error no_result_set();
Error second_result_set();

}  // namespace tablehaul
