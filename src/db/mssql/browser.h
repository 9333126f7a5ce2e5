#pragma once

#include <stop_token>

#include "db/mssql/settings.h"
#include "net/waiter.h"

namespace tablehaul::mssql {

// Asks the SQL Server Browser service for the TCP port of a named instance.
uint16_t find_instance_port(const Settings& settings, Deadline deadline, const std::stop_token& stop);

}  // namespace tablehaul::mssql
