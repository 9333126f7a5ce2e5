#pragma once

#include "cli/copy/copy_setup.h"
#include "job/transfer.h"

namespace tablehaul {

// Of the options that decide what a copy writes, by name. The rest may change between a run and its
// resumption.
std::map<std::string, std::string> fingerprints_of(const Options& options);

// Joins a copy's two ends to a Transfer.
class PlannedCopy {
 public:
  struct Role {
    bool splits = false;
    bool is_shared = false;                  // with other processes
    std::string round;                       // of its job
    std::shared_ptr<SharedSession> session;  // for the journal in a database; it makes one if there is none
    std::function<void()> before;
  };

  PlannedCopy(CopySetup& setup, Role role, Slots& slots, const std::stop_token& stop);

  Transfer& transfer() { return *transfer_; }
  Landing& landing() { return *landing_; }

 private:
  std::unique_ptr<Landing> landing_;
  std::unique_ptr<Origin> origin_;
  std::unique_ptr<Transfer> transfer_;
};

}  // namespace tablehaul
