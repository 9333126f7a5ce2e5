#pragma once

#include "dataset/manifest.h"
#include "warehouse/target.h"

namespace tablehaul::warehouse {

// Where the warehouse finds a table's files, and what it calls the table.
struct Placement {
  enum class Cloud : uint8_t { azure, s3 };

  Cloud cloud = Cloud::azure;
  std::string host = "ACCOUNT.blob.core.windows.net";
  std::string container = "CONTAINER";  // or bucket
  std::string path;                     // of a file, or of a folder with its /
  bool has_only_parts = false;          // so that a pattern can leave other files out
  std::string schema = "dbo";
  std::string table;
};

// T-SQL that creates the table, loads it, and checks what arrived. It holds no secret.
std::string load_script(Target target, const Placement& place, const Manifest& table);

}  // namespace tablehaul::warehouse
