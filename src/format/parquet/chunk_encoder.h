#pragma once

#include "format/parquet/dictionary.h"
#include "format/parquet/page_codec.h"

namespace tablehaul::parquet {

// What the footer says of a column chunk.
struct ChunkSummary {
  size_t start = 0;  // from the start of its row group
  size_t dictionary_size = 0;
  size_t stored_size = 0;
  size_t unpacked_size = 0;
  size_t nulls = 0;
  std::optional<std::pair<int64_t, int64_t>> range;  // of integers
};

// Writes column chunks: with a dictionary where that is smaller, and otherwise plain. Those two are the
// encodings that every warehouse reads. Each thread needs its own.
class ChunkEncoder {
 public:
  explicit ChunkEncoder(Compression compression) : compressor_(compression) {}

  PageCodec codec() const { return compressor_.codec(); }

  ChunkSummary encode(const ColumnValues& values, size_t first_row, size_t rows, Buffer& out);

 private:
  void write_page(PageType type, Encoding encoding, size_t count, ChunkSummary& summary, Buffer& out);

  PageCompressor compressor_;
  Dictionary dictionary_;
  Buffer page_;
};

}  // namespace tablehaul::parquet
