#pragma once

#include "files/file_list.h"
#include "warehouse/redshift/copy_options.h"
#include "warehouse/sct/export_index.h"

namespace tablehaul::sct {

// What becomes of data files that no manifest names.
enum class Unlisted : uint8_t { stop, ignore, include };

// What the user has said of an export.
struct MergeOptions {
  std::string schema;  // in place of the descriptors'
  std::vector<std::string> tables;
  std::vector<std::string> excluded;  // the start of URLs, or a folder's name
  NamedValues rewrites;               // of the start of URLs in manifests
  Unlisted unlisted = Unlisted::stop;
  bool keeps_repeats = false;
  std::optional<redshift::CopyOptions> dialect;
};

struct Prefix {
  Location folder;
  std::optional<redshift::TableName> table;
};

struct Table {
  redshift::CopyStatement copy;       // with only its name, columns and dialect
  std::map<std::string, File> files;  // by URL
};

struct MergeContext {
  const Locator& locate;
  const Note& note;
  bool finds_moved_files = false;  // beside their manifest, wherever it says they are
};

// Groups the files under the prefixes by table, sorted by name, and checks each against the listing. If
// anything is wrong, the error lists it all.
std::vector<Table> merge_exports(const std::vector<Prefix>& prefixes, const MergeOptions& options,
                                 const MergeContext& context, const std::stop_token& stop);

}  // namespace tablehaul::sct
