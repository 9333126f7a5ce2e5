#pragma once

#include <span>

#include "format/parquet/types.h"

namespace tablehaul::parquet {

// A file that can be read at any place, from any thread.
struct RandomAccess {
  uint64_t size = 0;
  bool is_remote = false;
  std::function<void(uint64_t offset, std::span<char> into)> read;
};

struct ChunkPlace {
  uint64_t start = 0;
  uint64_t size = 0;
  uint64_t unpacked_size = 0;
  PageCodec codec = PageCodec::none;
};

struct RowGroup {
  uint64_t rows = 0;
  std::vector<ChunkPlace> chunks;
};

struct Footer {
  std::vector<StoredColumn> columns;
  std::vector<RowGroup> groups;
  uint64_t rows = 0;
  std::string writer;
};

// Every chunk that it lists lies within the file.
Footer read_footer(const RandomAccess& file);

}  // namespace tablehaul::parquet
