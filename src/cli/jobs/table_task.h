#pragma once

#include "cli/jobs/job_journal.h"
#include "cli/jobs/job_outcome.h"
#include "cli/jobs/job_tables.h"
#include "job/transfer.h"

namespace tablehaul {

// `whole` is the three after it, in one process.
enum class Stage : uint8_t { whole, plan, shard, finalize, status };

// What all tables of one process share.
struct JobContext {
  Stage stage;
  const Options& command;
  std::string round;
  JobJournal& journal;
  Slots& slots;
  std::stop_token stop;
  // Shows a transfer's rows in the progress line until it is called with null.
  std::function<void(const JobTable&, const Transfer*)> watch;
};

// Takes one table through a stage. It throws its failure, and `outcome` then says how far it got.
void run_table(const JobTable& table, const JobContext& context, TableOutcome& outcome);

}  // namespace tablehaul
