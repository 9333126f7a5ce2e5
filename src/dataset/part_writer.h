#pragma once

#include <functional>

#include "dataset/manifest.h"
#include "store/store.h"

namespace tablehaul {

// Where the parts of one unit go.
class PartTarget {
 public:
  virtual ~PartTarget() = default;

  // Starts the unit's next part, and sets its path.
  virtual std::unique_ptr<Upload> begin_part(Part& part, const std::stop_token& stop) = 0;

  // Takes a part that has all its bytes.
  virtual void end_part(std::unique_ptr<Upload> upload, const Part& part) = 0;

  // Whether `end_part` needs the part's CRC, which takes a pass over its bytes.
  virtual bool records_crc() const { return true; }

  // After the last part of the unit.
  virtual void finish() {}
};

// Formats, splits and compresses one unit's rows. Every part stands alone, with its own header, and a unit
// with no rows still gives one.
std::unique_ptr<Writer> make_part_writer(const OutputOptions& options, const Schema& schema,
                                         std::unique_ptr<PartTarget> target, Tally& tally,
                                         std::stop_token stop);

}  // namespace tablehaul
