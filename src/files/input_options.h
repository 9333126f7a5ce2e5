#pragma once

#include "format/bcp/format_file.h"
#include "format/delimited/dialect.h"
#include "format/records.h"
#include "format/teradata/options.h"
#include "pipeline/memory_budget.h"
#include "pipeline/record_rules.h"
#include "pipeline/source.h"
#include "table/convert.h"

namespace tablehaul {

// How files are read as rows. What is unset is recognised, or comes from the file's name.
struct InputOptions {
  std::optional<std::string> format;
  DialectOptions dialect;
  bool trusts_encoding = false;
  bool doubts_quotes = false;  // see DelimitedOptions
  std::optional<size_t> skip_lines;
  Schema schema;  // from --schema
  std::string schema_text;
  Schema types;  // from --type
  std::optional<bcp::FormatFile> format_file;
  teradata::Options teradata;
  RowWindow window;
  Spelling spelling;
  std::vector<std::string> columns;
  std::vector<std::string> record_root;
  RecordRules rules;          // those that must apply before values are converted
  bool infers_types = false;  // whether the destination needs them
  TypesWanted types_wanted;   // see Source::leave_text_to
  MemoryBudget budget;
  Note note = [](const std::string&) {};
};

}  // namespace tablehaul
