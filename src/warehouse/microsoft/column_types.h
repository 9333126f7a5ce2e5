#pragma once

#include "table/profile.h"
#include "warehouse/target.h"

namespace tablehaul::warehouse {

struct SqlColumn {
  Kind kind;
  std::string type;
  // Set if an external table must declare it as text, since one DATE_FORMAT cannot serve every kind of time,
  // and there is no uniqueidentifier or hex there.
  std::string text_type;
};

// The narrowest column that holds the field's declared type and all its values.
SqlColumn column_for(Target target, const Field& field, const ColumnProfile& seen);

}  // namespace tablehaul::warehouse
