#pragma once

#include <stop_token>

#include "cli/options/options.h"

namespace tablehaul {

struct VerbOutcome {
  int exit_code = 0;
  std::optional<uint64_t> rows;  // unless it failed, or counted none
  uint64_t bytes = 0;
  uint64_t rejects = 0;
};

VerbOutcome copy_and_report(const Options& options, const std::stop_token& stop);
VerbOutcome recode_and_report(const Options& options, const std::stop_token& stop);
VerbOutcome merge_and_report(const Options& options, const std::stop_token& stop);

int run_copy_verb(const Options& options, const std::stop_token& stop);
int run_inspect_verb(const Options& options, const std::stop_token& stop);
int run_recode_verb(const Options& options, const std::stop_token& stop);
int run_manifest_verb(const Options& options, const std::stop_token& stop);
int run_sql_verb(const Options& options, const std::stop_token& stop);
int run_verify_verb(const Options& options, const std::stop_token& stop);
int run_job_verb(const Options& options, const std::stop_token& stop);
int run_plan_verb(const Options& options, const std::stop_token& stop);
int run_status_verb(const Options& options, const std::stop_token& stop);
int run_finalize_verb(const Options& options, const std::stop_token& stop);
int run_submit_verb(const Options& options, const std::stop_token& stop);
int run_doctor_verb(const Options& options, const std::stop_token& stop);

}  // namespace tablehaul
