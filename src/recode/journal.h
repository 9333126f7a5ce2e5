#pragma once

// What a tree's earlier runs have done: one small record for each file, in _recode/ at the destination.
//
// A record is written just before its file is committed, and names the version that the file will replace. So
// the file is done if it has another version than that, and the recorded size. No crash leaves a file without
// a record.

#include <map>

#include "recode/tree_plan.h"

namespace tablehaul::recode {

struct Record {
  static constexpr int kFormatVersion = 1;

  std::string source;
  std::string source_version;
  std::string settings;
  std::string replaced_version;  // empty if there was no file
  uint64_t size = 0;
  uint64_t changed = 0;  // under --allow-loss
  std::optional<Manifest> table;
};

class Journal {
 public:
  // Lists the destination. A single file has no records.
  Journal(const TreePlan& plan, const std::stop_token& stop);

  // What is at the destination, by path.
  const std::map<std::string, ObjectInfo>& files() const { return files_; }
  std::optional<ObjectInfo> file_at(const std::string& path) const;

  std::optional<Record> read(const std::string& path, const std::stop_token& stop) const;
  void write(const std::string& path, const Record& record, const std::stop_token& stop) const;

  // The keys of files beside the plan's that an earlier run wrote, and whose source is no longer there.
  std::vector<std::string> orphans(const TreePlan& plan, const std::stop_token& stop) const;

 private:
  std::optional<Location> root_;
  std::map<std::string, ObjectInfo> files_;
};

}  // namespace tablehaul::recode
