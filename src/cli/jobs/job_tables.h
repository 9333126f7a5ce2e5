#pragma once

#include "cli/jobs/job_file.h"
#include "job/table_plan.h"

namespace tablehaul {

// One table of a job, with all its settings.
struct JobTable {
  std::string name;
  std::string verb;
  Options options;
  Settings settings;
  bool verifies = false;
  std::optional<uint64_t> bytes;
  std::vector<size_t> parents;  // earlier tables that its foreign keys refer to
};

// Its destination, without secrets.
std::string place_of(const JobTable& table);

// Every table of the job's source, if that is a database that we can ask.
std::vector<SourceTable> list_source_tables(const JobFile& job, const std::stop_token& stop);

// Those that the job chooses, the largest first. It refuses two that would be written to one place.
std::vector<JobTable> choose_tables(const JobFile& job, const std::vector<SourceTable>& listed);

}  // namespace tablehaul
