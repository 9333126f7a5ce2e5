#pragma once

#include <string>

#include "base/module.h"
#include "db/mssql/settings.h"

namespace tablehaul::mssql {

struct EntraModule {
  // An access token for Azure SQL, from the Azure identity library, in the way that the settings name.
  std::string (*fetch_token)(const Settings& settings);
};

inline const EntraModule& entra_module() { return module_table<EntraModule>("azure", "tablehaul_entra"); }

}  // namespace tablehaul::mssql
