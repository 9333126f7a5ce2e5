#pragma once

// Compares two sources without sorting either. Each column's digest is the sum of its values' hashes, and
// rows have one too, which shows values that have moved between rows. With a key, rows' digests are kept in
// buckets, and a second pass reads those that differ.

#include "db/load/load_options.h"
#include "pipeline/source.h"

namespace tablehaul {

struct Comparison {
  using Open = std::function<std::unique_ptr<Source>(Rejects&)>;

  Open source;
  Open destination;
  std::vector<std::string> key;  // among the source's columns
  loading::LoadOptions naming;   // how the copy named the columns, and which it ignored
  MemoryBudget budget;
};

struct Verdict {
  uint64_t source_rows = 0;
  uint64_t destination_rows = 0;
  size_t columns = 0;
  std::vector<std::string> differing_columns;
  std::vector<std::string> findings;  // none if they are the same
};

Verdict compare_sources(const Comparison& comparison, const std::stop_token& stop);

// Reads every row, which checks a dataset's parts against their checksums.
uint64_t count_every_row(Source& source, const MemoryBudget& budget, const std::stop_token& stop);

}  // namespace tablehaul
