#pragma once

#include "bytes/input.h"
#include "dataset/manifest.h"
#include "format/records.h"
#include "store/store.h"

namespace tablehaul {

// A folder such as year=2024, by which Hive, Spark and DuckDB keep a column out of their files.
struct PathValue {
  std::string name;
  std::optional<std::string> value;
};

struct InputFile {
  Location location;
  std::optional<ObjectInfo> object;    // none for a pipe, which can be read only once
  std::optional<uint32_t> crc;         // from a dataset's manifest
  std::vector<PathValue> path_values;  // of the folders below the one that the user named

  // For a stream that another program writes, which has only a name as its location.
  std::function<std::unique_ptr<Input>(const std::stop_token&)> open;
  std::function<void(uint64_t)> check_record_count;

  std::string name() const {
    return open ? location.key : location.key == "-" ? "standard input" : location.url();
  }
};

struct FileList {
  std::string description;
  std::vector<InputFile> files;
  std::optional<Manifest> manifest;
  bool is_sct_export =
      false;  // then `files` is everything in the folder, and its manifests say which are data
};

inline bool is_unit_manifest(std::string_view key) {
  return key == "unit.manifest" || key.ends_with("/unit.manifest");
}

// Finds the store and key for a URL in a Redshift manifest.
using Locator = std::function<Location(const std::string& url)>;

// The files that a source names: one file, a glob, a folder, a dataset, or a Redshift manifest. There is at
// least one, and every file that a manifest lists is there, at its stated size.
FileList list_files(const Location& source, const Locator& locate, const Note& note,
                    const std::stop_token& stop);

}  // namespace tablehaul
