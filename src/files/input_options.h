#pragma once

#include "format/delimited/dialect.h"
#include "format/records.h"
#include "pipeline/memory_budget.h"
#include "table/convert.h"

namespace tablehaul {

// How files are read as rows. What is unset is recognised, or comes from the file's name.
struct InputOptions {
  std::optional<std::string> format;
  DialectOptions dialect;
  std::optional<size_t> skip_lines;
  Schema schema;  // from --schema
  Schema types;   // from --type
  Spelling spelling;
  std::vector<std::string> columns;
  bool infers_types = false;  // whether the destination needs them
  MemoryBudget budget;
  Note note = [](const std::string&) {};
};

}  // namespace tablehaul
