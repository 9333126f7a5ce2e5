#pragma once

// What bcp's and Teradata's files share: records whose fields are found by walking them, and then decoded by
// column.

#include "format/text_rows.h"
#include "table/raw_rows.h"

namespace tablehaul {

// Why a record cannot be what the layout says.
struct RecordFault {
  std::string problem;
};

// How one file's records are laid out. It does not change, so all lanes share it.
class RecordLayout {
 public:
  static constexpr size_t kNeedsMore = SIZE_MAX;

  virtual ~RecordLayout() = default;

  virtual const Schema& schema() const = 0;

  // Fills a cell for each column from the record at `start`, and returns its end, or else kNeedsMore. Throws
  // a RecordFault, also for any length over `limit`. `bytes` lie in a Buffer.
  virtual size_t split(std::string_view bytes, size_t start, size_t limit, Cell* cells) const = 0;

  // A decoder refuses a value through its Place.
  virtual ColumnDecoder make_decoder(size_t column) const = 0;

  // What is likely to be wrong, if records do not fit. `start` is the file's first bytes.
  virtual std::string remedy(std::string_view start) const = 0;

  virtual NamedValues details() const { return {}; }

  // Calls `take` with the cells of each whole record in `start`, up to any fault. Returns false if there was
  // one.
  bool walk(std::string_view start,
            const std::function<void(const char* bytes, const Cell* cells)>& take) const;
};

// `on_end` gets the count of records, once the last has been read. It may throw.
std::unique_ptr<RecordFile> open_binary_records(TextFeed feed, std::unique_ptr<const RecordLayout> layout,
                                                std::function<void(uint64_t)> on_end = nullptr);

// Enough of a file's start to judge its layout by.
std::string_view start_of(Input& input);

}  // namespace tablehaul
