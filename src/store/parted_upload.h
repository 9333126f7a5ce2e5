#pragma once

#include "store/part_pool.h"
#include "store/store.h"

namespace tablehaul {

// One object's requests to a store that takes large ones in parts. Destroying it abandons what is not
// complete.
class PartRequests {
 public:
  virtual ~PartRequests() = default;

  // The two that publish the object set `is_in_doubt` if an attempt that failed may have had its effect.
  virtual void put_whole(Buffer& body, bool& is_in_doubt, const std::stop_token& stop) = 0;
  virtual void complete(const std::vector<std::string>& receipts, bool& is_in_doubt,
                        const std::stop_token& stop) = 0;

  virtual void begin_parts(const std::stop_token& /*stop*/) {}
  // From any thread. Returns what `complete` needs to know of the part.
  virtual std::string send_part(size_t index, Buffer& body, const std::stop_token& stop) = 0;

  // Whether the object that is there now is this one.
  virtual bool is_published() = 0;
};

// Sends parts in the background as they fill, and publishes them last. A small object takes one request.
std::unique_ptr<Upload> make_parted_upload(std::unique_ptr<PartRequests> requests, PartPool& pool,
                                           PartLimits limits, const std::stop_token& stop);

inline constexpr size_t kRemovalsAtOnce = 16;

}  // namespace tablehaul
