#pragma once

#include <string_view>

#include "base/url.h"

namespace tablehaul::mssql {

// Splits "name=value;name=value" as JDBC and ADO.NET do. A value may be in {braces}, "quotes" or
// 'apostrophes', with the closing one doubled inside.
NamedValues split_connection_string(std::string_view text);

}  // namespace tablehaul::mssql
