#pragma once

#include "db/load/session.h"
#include "db/odbc/connection.h"

namespace tablehaul::odbc {

std::unique_ptr<loading::Session> open_session(const Settings& settings, const std::stop_token& stop);

}  // namespace tablehaul::odbc
