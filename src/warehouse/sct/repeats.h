#pragma once

#include "warehouse/sct/export_index.h"

namespace tablehaul::sct {

// SCT records no row counts or ranges, and one export of a table may have many tasks, so a second export
// shows only by its likeness.
class RepeatFinder {
 public:
  // Takes each task of one table, with its files in the order of its manifests. Returns why it looks like a
  // repeat of an earlier one.
  std::optional<std::string> add(const std::string& folder, const std::string& source_table,
                                 const std::vector<const File*>& files);

 private:
  // Each with the folder of the first task that had it.
  std::map<std::string, std::string> by_source_;
  std::map<std::string, std::string> by_root_;
  std::map<std::string, std::string> by_first_file_;
  std::map<std::vector<uint64_t>, std::string> by_sizes_;
};

}  // namespace tablehaul::sct
