#pragma once

#include <string>

#include "db/mssql/settings.h"

namespace tablehaul::mssql {

// An access token for Azure SQL, from the Azure identity library, in the way that the settings name.
std::string fetch_entra_token(const Settings& settings);

}  // namespace tablehaul::mssql
