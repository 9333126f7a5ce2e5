#pragma once

#include <string>
#include <vector>

#include "dataset/output_options.h"
#include "table/profile.h"

namespace tablehaul {

inline constexpr std::string_view kManifestName = "_manifest.json";
inline constexpr std::string_view kLoadScriptName = "_load.sql";
inline constexpr std::string_view kFileListName = "_redshift.manifest";
inline constexpr std::string_view kMarkerPrefix = "_unfinished-";
inline constexpr std::string_view kPlanPrefix = "_journal-";

struct Part {
  std::string path;  // relative to the dataset
  uint64_t rows = 0;
  uint64_t bytes = 0;
  uint32_t crc = 0;  // of the stored bytes
};

// A dataset's _manifest.json. docs/datasets.md describes the format.
struct Manifest {
  static constexpr int kFormatVersion = 1;

  Schema schema;
  Dialect dialect;
  Codec codec = Codec::none;
  std::string consistency;
  std::vector<Part> parts;
  std::array<uint64_t, kLossNames.size()> losses{};
  std::optional<TableProfile> profile;  // if every row has been checked for a warehouse
  std::string plan;                     // the id of the one that was last committed, if any
  std::string watermark;                // as JSON, if any

  std::string to_json() const;

  // Refuses a later format, and any part outside the dataset's folder. `url` names it in errors.
  static Manifest from_json(std::string_view json, const std::string& url);
};

}  // namespace tablehaul
