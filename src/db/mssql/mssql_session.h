#pragma once

#include "db/load/session.h"
#include "db/mssql/settings.h"

namespace tablehaul::mssql {

std::unique_ptr<loading::Session> open_session(const Settings& settings, const std::stop_token& stop);

}  // namespace tablehaul::mssql
