#pragma once

#include "cli/jobs/job_file.h"
#include "job/database_journal.h"
#include "job/table_plan.h"

namespace tablehaul {

// A job's own records: its current round, and the tables that are done in it.
class JobJournal {
 public:
  JobJournal(const JobFile& job, const MemoryBudget& budget, std::stop_token stop);

  // The latest, if the job has ever run.
  std::optional<JobRecord> latest();
  // After `latest`. If another process has just begun one, that is the result.
  JobRecord begin(std::vector<SourceTable> tables);
  void update(const JobRecord& record);

  // Only those of the round count.
  std::optional<TableRecord> read(const std::string& table);
  void write(const std::string& table, const TableRecord& record);

  // One for each database, for all its tables' journals. Null if the destination is not one.
  std::shared_ptr<SharedSession> session_for(const Options& options);

 private:
  std::stop_token stop_;
  std::string place_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<SharedSession>> sessions_;
  std::unique_ptr<Journal> journal_;
  uint64_t number_ = 0;  // of the latest round
  std::string round_;
};

}  // namespace tablehaul
