#pragma once

#include <cstdint>
#include <string>

namespace tablehaul::warehouse {

// Where the warehouse finds a table's files, and what it calls the table.
struct Placement {
  enum class Cloud : uint8_t { azure, s3 };

  Cloud cloud = Cloud::azure;
  std::string host = "ACCOUNT.blob.core.windows.net";
  std::string container = "CONTAINER";  // or bucket
  std::string path;                     // of a file, or of a folder with its /
  bool has_only_parts = false;          // so that a pattern can leave other files out
  bool has_file_list = true;            // Redshift's manifest
  bool is_written = true;               // now, and not there already
  std::string schema;                   // empty for the usual one
  std::string table;
};

}  // namespace tablehaul::warehouse
