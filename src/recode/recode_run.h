#pragma once

#include <mutex>

#include "recode/journal.h"

namespace tablehaul::recode {

struct RunOptions {
  bool replaces = false;
  bool is_dry = false;
  bool is_shared = false;  // other processes write to the same folders
  std::optional<unsigned> files_at_once;
  MemoryBudget budget;
  std::function<void(const Error&)> on_failure;  // of one file, as it happens
};

struct Outcome {
  enum class State : uint8_t { written, skipped, failed };

  State state = State::failed;
  Record record;  // unless it failed
  std::optional<Error> failure;
};

// Any thread may read it.
struct RecodeTally {
  std::atomic<uint64_t> files_left{0};
  std::atomic<uint64_t> bytes_read{0};
  std::atomic<uint64_t> bytes_to_read{0};  // 0 if unknown
  Losses losses;
};

// Converts the files that are not done, the largest first. A file that fails does not stop the others.
// Returns an outcome for each item.
std::vector<Outcome> run_recode(const TreePlan& plan, const Journal& journal, const Recoder& recoder,
                                const RunOptions& options, RecodeTally& tally, const std::stop_token& stop);

}  // namespace tablehaul::recode
