#pragma once

#include <chrono>
#include <string>
#include <thread>

#include "pipeline/destination.h"

namespace tablehaul {

// Shows a run's progress on standard error while it exists: live on a terminal, and a line now and then in a
// log.
class Progress {
 public:
  explicit Progress(const Tally& tally);

 private:
  std::jthread thread_;
};

// "1,200,000 rows, 35.2 MB, 400,000 rows/s, 60%, 2.00 s left"
std::string progress_line(const Tally& tally, std::chrono::duration<double> elapsed);

}  // namespace tablehaul
