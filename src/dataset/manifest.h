#pragma once

#include <string>
#include <vector>

#include "dataset/output_options.h"
#include "store/store.h"
#include "table/profile.h"

namespace tablehaul {

inline constexpr std::string_view kManifestName = "_manifest.json";
inline constexpr std::string_view kLoadScriptName = "_load.sql";
inline constexpr std::string_view kFileListName = "_redshift.manifest";
inline constexpr std::string_view kPartPrefix = "part-";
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

  // Of a dataset that is about to be written, and has no columns yet.
  static Manifest of(const OutputOptions& options);

  // Refuses other columns than those that it has. `url` names the dataset.
  void add_schema(const Schema& added, const std::string& url);
  // Parts that show one view of their source, after any that it has.
  void add_parts(std::span<const Part> added, const std::string& their_consistency);

  std::string to_json() const;

  // Refuses a later format, and any part outside the dataset's folder. `url` names it in errors.
  static Manifest from_json(std::string_view json, const std::string& url);
};

// The manifest in the folder, if there is one.
std::optional<Manifest> read_manifest(const Location& folder, const std::stop_token& stop);

// As checked_encoding, for a Dialect, which may also have Netezza's.
std::string checked_dialect_encoding(const std::string& name);

}  // namespace tablehaul
