#pragma once

// Turns what the user typed into sources and destinations.

#include "cli/endpoints/databases.h"
#include "net/steps.h"
#include "pipeline/rejects.h"
#include "store/store.h"

namespace tablehaul {

// It may prompt for a password and list files, but reads no rows yet.
std::unique_ptr<Source> make_source(const std::string& endpoint, const Options& options,
                                    const SourceContext& context, const std::stop_token& stop);

Location locate(const std::string& endpoint, const Options& options);
Location locate_to_read(const std::string& endpoint, Options options);
// For many places to read from. It shares their connections.
Locator make_locator(const Options& options);
bool is_pipe(const Location& source);

// Whether any option says how files are written.
bool has_input_options(const InputOptions& input);

// Reports the steps of reaching the endpoint's store, where it has any.
void probe_store(const std::string& endpoint, const Options& options, const StepReport& report,
                 const std::stop_token& stop);

// The options with the defaults that the destination's name implies.
OutputOptions output_options(const Location& location, const Options& options);

std::unique_ptr<Destination> make_destination(const Location& location, const OutputOptions& output);

}  // namespace tablehaul
