#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "format/parquet/spare_buffers.h"
#include "format/parquet/types.h"
#include "table/raw_rows.h"

namespace tablehaul::parquet {

struct PageHeader {
  PageType type = PageType::data;
  Encoding encoding = Encoding::plain;
  size_t stored_size = 0;
  size_t unpacked_size = 0;
  size_t count = 0;  // of rows, or of a dictionary's values
  std::optional<uint32_t> crc;
  // A version 2 page keeps its levels in front, never compressed.
  size_t repetition_size = 0;
  size_t definition_size = 0;
  bool is_compressed = true;
};

PageHeader read_page_header(ThriftReader& in);

// Bytes of each value as Page::take gives it: 4 for floats, 16 for UUIDs, INT96 (as nanoseconds) and decimals
// in bytes, 0 for strings and binary, and 8 for all else.
size_t taken_size(const StoredColumn& column);

// A page of a column. Pages need not end where a lane's rows do, so lanes share them: whichever comes first
// decodes one, and each takes its own rows.
class Page {
 public:
  // Gives the page's stored bytes, reading them into `scratch` if need be.
  using Fetch = std::function<std::string_view(Buffer& scratch)>;

  Page(const StoredColumn& column, PageCodec codec, const PageHeader& header, Fetch fetch,
       std::shared_ptr<Page> dictionary, std::shared_ptr<SpareBuffers> spares);
  ~Page();

  size_t rows() const { return header_.count; }

  bool is_decoded() const { return is_decoded_; }

  // Decodes it unless another lane has started to.
  void decode_if_unclaimed();

  // Starts to bring in what `take` will need.
  void prefetch(size_t first, size_t count) const;

  // Writes `count` of its rows from `first` into `column`, at row `at`.
  void take(size_t first, size_t count, Column& column, size_t at);

 private:
  void decode_once();
  void decode();
  std::string_view read_levels(std::string_view bytes, size_t& present);
  size_t values_before(size_t row) const;
  template <class Visit>
  void visit_values(size_t first, size_t count, Visit visit) const;
  void decode_values(std::string_view bytes, size_t count);
  void decode_strings(std::string_view bytes, size_t count);
  void decode_delta_strings(std::string_view bytes, size_t count);
  void widen(const char* plain, size_t count);
  const char* fixed_values() const { return plain_values_ != nullptr ? plain_values_ : values_.data(); }

  const StoredColumn& column_;
  PageCodec codec_;
  PageHeader header_;
  Fetch fetch_;
  std::shared_ptr<Page> dictionary_;
  std::shared_ptr<SpareBuffers> spares_;

  std::atomic<bool> is_claimed_{false};
  std::mutex decoding_;
  std::atomic<bool> is_decoded_{false};
  Buffer bytes_;                        // unpacked
  Buffer presence_;                     // a bit for each row, if any is NULL
  Buffer counts_;                       // for each 64 of those bits, the values before them
  Buffer values_;                       // of the taken size, or Cells in `bytes_`
  const char* plain_values_ = nullptr;  // instead, in `bytes_`, where they need no change
  Buffer indexes_;                      // for each value, into the dictionary if there is one
};

}  // namespace tablehaul::parquet
