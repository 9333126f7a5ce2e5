#include <fmt/format.h>

#include "base/quantity.h"
#include "cli/console/report.h"
#include "cli/copy/verification.h"
#include "cli/verbs/verbs.h"

namespace tablehaul {

int run_verify_verb(const Options& given, const std::stop_token& stop) {
  Options options = given;
  if (!options.against.empty()) options.endpoints.insert(options.endpoints.begin(), options.against);
  Verdict verdict;
  try {
    verdict = options.against.empty() ? verify_dataset(options, stop) : verify_copy(options, stop);
  } catch (const Error& failure) {
    if (options.json) print_failure_as_json(failure);
    throw;
  }
  if (options.json) {
    print_json(stdout, {{"status", verdict.findings.empty() ? "same" : "different"},
                        {"source_rows", verdict.source_rows},
                        {"rows", verdict.destination_rows},
                        {"columns", verdict.columns},
                        {"differing_columns", verdict.differing_columns},
                        {"findings", verdict.findings}});
  }
  if (!verdict.findings.empty())
    throw Error(Cause::value, fmt::format("the destination differs from its {}",
                                          options.against.empty() ? "manifest" : "source"))
        .with_details(verdict.findings);
  if (!options.json)
    print_note(fmt::format("Verified {} of {}.", format_count(verdict.source_rows, "row"),
                           format_count(verdict.columns, "column")));
  return kExitComplete;
}

}  // namespace tablehaul
