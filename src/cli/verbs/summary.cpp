#include "cli/verbs/summary.h"

#include <unistd.h>

namespace tablehaul {

bool writes_to_standard_output(const Options& options) {
  return !options.dry_run && (options.endpoints[1] == "-" || options.endpoints[1] == "/dev/stdout");
}

bool shows_progress(const Options& options) {
  const bool would_mix = writes_to_standard_output(options) && (options.json || ::isatty(STDOUT_FILENO) != 0);
  return !options.quiet && !would_mix;
}

void add_note(const Options& options, const std::string& text, Json& summary) {
  summary["notes"].push_back(text);
  if (!options.json && !options.quiet) print_note(text);
}

void print_summary(const Options& options, const Json& summary) {
  if (options.json) print_json(writes_to_standard_output(options) ? stderr : stdout, summary);
}

}  // namespace tablehaul
