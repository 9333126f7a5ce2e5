#pragma once

#include <optional>

#include "bytes/compression.h"
#include "format/delimited/dialect.h"
#include "pipeline/destination.h"
#include "pipeline/memory_budget.h"

namespace tablehaul {

class Audience;

// How rows are written as files.
struct OutputOptions {
  Mode mode = Mode::create;
  Dialect dialect;
  Compression compression;
  std::optional<uint64_t> split_rows;
  std::optional<uint64_t> split_size;  // in stored bytes
  bool parquet_nanoseconds = false;
  MemoryBudget budget;
  std::shared_ptr<const Audience> audience;  // of --for
};

}  // namespace tablehaul
