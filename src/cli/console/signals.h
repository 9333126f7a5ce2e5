#pragma once

#include <stop_token>

namespace tablehaul {

// Call it before any other thread starts. The token fires on Ctrl-C, SIGTERM or SIGHUP, so that the run can
// cancel its query and remove its files. If that takes too long, or on a second Ctrl-C, the process just
// ends. Broken pipes and files over the size limit become errors instead of signals.
std::stop_token handle_signals();

}  // namespace tablehaul
