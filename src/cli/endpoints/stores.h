#pragma once

// Turns a path or a URL into a store and a key.

#include "cli/options/options.h"
#include "files/file_list.h"
#include "net/steps.h"

namespace tablehaul {

Location locate(const std::string& endpoint, const Options& options);
Location locate_to_read(const std::string& endpoint, Options options);
// For many places to read from. It shares their connections.
Locator make_locator(const Options& options);

bool is_pipe(const Location& source);
bool is_pipe(const std::string& endpoint, const Options& options);

// Reports the steps of reaching the endpoint's store, where it has any.
void probe_store(const std::string& endpoint, const Options& options, const StepReport& report,
                 const std::stop_token& stop);

}  // namespace tablehaul
