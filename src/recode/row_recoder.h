#pragma once

#include "files/input_options.h"
#include "recode/recoder.h"
#include "warehouse/target.h"

namespace tablehaul::recode {

struct RowRecoding {
  warehouse::Target target;
  InputOptions input;
  std::function<Schema(const Item&)> schema_of;
  DialectOptions output;
  std::optional<int> level;
};

// For a warehouse: reads each file's rows, checks them, and writes them in the target's dialect. That keeps
// the source's delimiter and header.
std::unique_ptr<Recoder> make_row_recoder(RowRecoding recoding);

}  // namespace tablehaul::recode
