#pragma once

#include "db/load/target.h"
#include "db/odbc/connection.h"

namespace tablehaul::odbc {

// Through ODBC's own catalog functions. `quoted` is the name as SQL.
loading::TargetTable describe_table(const Connection& connection, const loading::TableName& name,
                                    const std::string& quoted);

// A table whose rows would be deleted or changed along with those of this one.
std::optional<std::string> find_follower(const Connection& connection, const loading::TableName& name);

}  // namespace tablehaul::odbc
