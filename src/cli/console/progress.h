#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <thread>

#include "pipeline/destination.h"

namespace tablehaul {

// Shows a run's progress on standard error while it exists: live on a terminal, and a line now and then in a
// log.
class Progress {
 public:
  using Line = std::function<std::string(std::chrono::duration<double> elapsed)>;

  explicit Progress(Line line);

 private:
  std::jthread thread_;
};

// "1,200,000 rows, 35.2 MB, 400,000 rows/s, 60%, 2.00 s left"
std::string progress_line(const Tally& tally, std::chrono::duration<double> elapsed);

// ", 60%, 2.00 s left", or nothing if that cannot be told.
std::string what_is_left(uint64_t done, uint64_t expected, std::chrono::duration<double> elapsed);

}  // namespace tablehaul
