#pragma once

// AWS SCT's agents write PREFIX/AGENT/ID/TASK/, with a descriptor TASK.json, and in it unit_N/ with chunks,
// unit.manifest and copy.sql. A task folder holds one table, but a table may have many.

#include <map>
#include <set>

#include "dataset/redshift_manifest.h"
#include "store/store.h"

namespace tablehaul::sct {

struct File {
  std::shared_ptr<Store> store;
  ObjectInfo object;
};

// The small files of one task folder.
struct Task {
  struct Unit {
    std::string url;
    std::vector<ManifestEntry> entries;
  };

  std::vector<Unit> units;  // sorted
  std::map<std::string, std::string> descriptor;
  std::string script_url;
  std::string script;  // the copy.sql of its first unit that has one
};

// What lies under one prefix.
struct Index {
  std::map<std::string, File> files;  // by URL, without SCT's own
  std::map<std::string, Task> tasks;  // by the URL of their folder
  std::set<std::string> faults;       // of small files that cannot be read
  size_t passed_over = 0;             // manifests and scripts
  std::string first_passed_over;
};

// Reads the small files while the listing goes on. `is_excluded` takes a URL.
Index index_export(const Location& prefix, const std::function<bool(const std::string&)>& is_excluded,
                   const std::stop_token& stop);

// The task folder of a file in a unit's.
std::string task_folder_of(const std::string& url);

// Whether it is named like a chunk in a unit's folder.
bool is_chunk(const std::string& key);

}  // namespace tablehaul::sct
