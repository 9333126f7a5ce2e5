#pragma once

#include "db/load/load_report.h"
#include "db/load/session.h"

namespace tablehaul::loading {

// Commits. If the connection is lost meanwhile, it asks the server over a new one what happened: it returns
// if the commit went through, and otherwise throws an error that says what is known.
// The result is whether `session` is still connected.
bool commit_or_find_out(Session& session, const Connect& connect, const std::string& run,
                        const std::string& schema, LoadReport& report, const std::stop_token& stop);

// Drops the tables of our own that belong to `run`, or else to any run that is over. It never fails: what it
// cannot drop is left to a later run.
void drop_leftovers(Session& session, const std::optional<std::string>& run, LoadReport& report);

}  // namespace tablehaul::loading
