#pragma once

#include <stop_token>

#include "bytes/compression.h"
#include "bytes/input.h"
#include "bytes/text_decoder.h"
#include "pipeline/memory_budget.h"
#include "table/losses.h"

namespace tablehaul::recode {

struct TextConversion {
  std::string from;
  std::string to;
  bool trusts_encoding = false;
  uint64_t first_offset = 0;  // of the input in its file
  std::string_view start;     // bytes that go first
  Compression compression;
};

// Takes `input` through the ring: it is read and cut between characters in turn, and decoded, encoded and
// compressed in parallel. A fault names its line and byte offset. `stop` is as for run_ring.
void run_text_ring(Input& input, const TextConversion& conversion, const MemoryBudget& budget, Losses& losses,
                   const std::stop_source& stop, const StreamEncoder::Output& output);

}  // namespace tablehaul::recode
