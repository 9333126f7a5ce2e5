#pragma once

#include <functional>

#include "net/steps.h"

namespace tablehaul {

// Reports DNS, TCP, TLS and login for an HTTP endpoint, going by how `request` fails. It throws at the first
// step that does.
void probe_endpoint(const std::string& endpoint, const std::string& accepted_login, const StepReport& report,
                    const std::stop_token& stop, const std::function<void()>& request);

}  // namespace tablehaul
