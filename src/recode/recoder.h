#pragma once

#include "dataset/file_destination.h"
#include "files/file_list.h"

namespace tablehaul::recode {

// One file, and where it goes.
struct Item {
  InputFile source;
  Location destination;
  std::string path;            // of the destination, below the tree's root
  std::optional<Codec> codec;  // unset: as the source has it
};

// What one file may use, and what its conversion reports. `tally.bytes` counts what is written.
struct Turn {
  Precondition precondition;
  MemoryBudget budget;
  Tally& tally;
  std::atomic<uint64_t>& bytes_read;  // of the whole run
  std::stop_token stop;
};

// A way to convert files. Any number of threads may call it at once.
class Recoder {
 public:
  virtual ~Recoder() = default;

  // All that decides the result, besides the source and the codec.
  virtual std::string settings(const Item& item) const = 0;
  virtual HeldFile convert(const Item& item, const Turn& turn) const = 0;
};

// The item's codec, or else that of its source, which `found` names.
Compression compression_for(const Item& item, std::string_view found, std::optional<int> level);

}  // namespace tablehaul::recode
