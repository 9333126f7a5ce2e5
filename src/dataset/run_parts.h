#pragma once

#include <mutex>

#include "dataset/manifest.h"

namespace tablehaul {

// The parts that one process writes into a dataset's folder, as part-RUN-UNIT-NUMBER.*. It must outlive its
// writers, which may run at once.
class RunParts {
 public:
  // `attempt` goes before NUMBER. `manifest` gets the columns and the profile as rows are written.
  RunParts(Location folder, OutputOptions options, std::string run, std::string attempt, Manifest& manifest);

  std::unique_ptr<Writer> open(size_t unit, const Schema& schema, Tally& tally, const std::stop_token& stop);

  // Once every writer has finished: adds the parts and their losses to the manifest.
  void list(const std::string& consistency);

  // Removes every part that was begun.
  void remove() const;

 private:
  class OfUnit;

  Location folder_;
  OutputOptions options_;
  std::string run_;
  std::string attempt_;
  std::mutex mutex_;  // guards the rest
  Manifest& manifest_;
  const Losses* losses_ = nullptr;
  std::vector<std::string> begun_;  // keys
  std::vector<Part> ended_;
};

}  // namespace tablehaul
