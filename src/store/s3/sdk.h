#pragma once

#include <memory>
#include <stop_token>

namespace tablehaul {

// Keeps the AWS SDK initialised for as long as any copy of the result exists.
std::shared_ptr<void> start_aws_sdk();

// While it exists, this thread's requests end within a second of `stop` firing. The SDK's own hook is
// asked only when bytes move, so it cannot end a wait for a stalled server.
class StoppableRequests {
 public:
  explicit StoppableRequests(const std::stop_token& stop);
  ~StoppableRequests();
};

}  // namespace tablehaul
