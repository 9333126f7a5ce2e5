#pragma once

// What each writable format provides. dataset/part_writer.h builds a Writer on it.

#include "bytes/compression.h"
#include "pipeline/memory_budget.h"
#include "table/batch.h"
#include "table/losses.h"

namespace tablehaul {

// One lane's rows. They are gathered first, and then encoded as blocks that may each end a file.
class RowBlocks {
 public:
  virtual ~RowBlocks() = default;

  virtual void add(const Batch& batch) = 0;
  virtual size_t rows() const = 0;

  // About how many rows from `first_row` on take at most `bytes`.
  virtual size_t rows_within(size_t first_row, uint64_t bytes) const = 0;

  // The block is valid until `clear`.
  virtual void encode(size_t first_row, size_t rows, Block& block) = 0;
  virtual void clear() = 0;
};

class OutputFormat {
 public:
  virtual ~OutputFormat() = default;

  virtual std::unique_ptr<RowBlocks> make_blocks() const = 0;
  virtual std::unique_ptr<StreamEncoder> make_stream(const MemoryBudget& budget,
                                                     StreamEncoder::Output output) const = 0;

  // What each file starts with, if anything.
  virtual const Block* header() const { return nullptr; }
};

}  // namespace tablehaul
