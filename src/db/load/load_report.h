#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tablehaul::loading {

struct LoadedTable {
  std::string name;
  uint64_t rows = 0;
  std::string created_as;  // its columns, if it is new
};

struct SchemaChange {
  std::string table;
  std::string column;
  std::string from;  // empty for a new column
  std::string to;
};

// What a load did. It holds only once the load has committed.
struct LoadReport {
  std::vector<LoadedTable> tables;
  std::vector<SchemaChange> changes;
  std::vector<std::string> notes;
  uint64_t committed_rows = 0;      // in whole batches, which outlast a failure
  std::vector<std::string> script;  // of a dry run
};

}  // namespace tablehaul::loading
