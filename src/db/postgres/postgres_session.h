#pragma once

#include "db/load/session.h"
#include "db/postgres/settings.h"

namespace tablehaul::postgres {

std::unique_ptr<loading::Session> open_session(const Settings& settings, const std::stop_token& stop);

}  // namespace tablehaul::postgres
