#pragma once

// A row may arrive later with the very value that a copy stopped at. So each copy reads from that value
// again, leaves out the rows that the last one had there, and remembers those that it has at its own last
// value.

#include <mutex>
#include <unordered_map>

#include "job/table_plan.h"
#include "pipeline/source.h"

namespace tablehaul {

// What one unit knows of the rows at both ends.
struct Ties {
  std::mutex mutex;
  std::unordered_map<uint64_t, size_t> unmet;  // of the last copy, by hash
  std::string columns;
  std::vector<uint64_t> found;
};

// `source` must select the rows from `plan.from` to `plan.to`, with both ends. With `may_repeat`, the
// destination does not mind a row twice.
std::unique_ptr<Source> without_copied_ties(std::unique_ptr<Source> source, const TablePlan& plan,
                                            bool may_repeat, Ties& ties);

// Of the first value of the first column, if the source has a row.
std::optional<uint64_t> hash_of_first_value(Source& source, const std::stop_token& stop);

}  // namespace tablehaul
