#include "warehouse/sct/merged_files.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/system.h"
#include "warehouse/target.h"

namespace tablehaul::sct {
namespace {

constexpr size_t kFilesAtOnce = 8;

std::string stem_of(const redshift::TableName& name) {
  const auto encode = [](const std::string& part) {
    std::string encoded;
    for (const char c : part)
      encoded += std::string_view("/\\.%").contains(c) ? fmt::format("%{:02X}", int{c}) : std::string(1, c);
    return encoded;
  };
  return encode(name.schema) + "." + encode(name.table);
}

std::string manifest_of(const Table& table) {
  std::vector<ManifestEntry> entries;
  for (const auto& [url, file] : table.files) entries.push_back({.url = url, .size = file.object.size});
  return write_redshift_manifest(entries);
}

}  // namespace

std::string manifest_name(const redshift::TableName& name) { return stem_of(name) + ".manifest"; }

void write_merged_files(const std::vector<Table>& tables, const Location& folder, Writing writing,
                        const std::stop_token& stop) {
  struct Output {
    std::string key;
    std::string content;
    std::optional<ObjectInfo> old;
    bool is_same = false;
  };
  std::vector<Output> outputs;
  for (const Table& table : tables) {
    const redshift::TableName& name = table.copy.table;
    check_table_name(warehouse::Target::redshift, name.schema, name.table);
    outputs.push_back({.key = folder.key + manifest_name(name), .content = manifest_of(table)});
    outputs.push_back(
        {.key = folder.key + stem_of(name) + ".sql",
         .content = fmt::format("-- Written by tablehaul for Redshift.\n{};\n", table.copy.sql())});
  }
  const std::vector<ObjectInfo> existing = folder.store->list(folder.key, stop, Depth::one);
  for_each_at_once(outputs.size(), kFilesAtOnce, [&](size_t index) {
    Output& output = outputs[index];
    const auto found = std::ranges::lower_bound(existing, output.key, {}, &ObjectInfo::key);
    if (found == existing.end() || found->key != output.key) return;
    output.old = *found;
    output.is_same =
        found->size == output.content.size() && folder.store->read_whole(*found, stop) == output.content;
  });
  const auto differing =
      std::ranges::find_if(outputs, [](const Output& output) { return output.old && !output.is_same; });
  if (differing != outputs.end() && !writing.overwrites)
    throw Error(Cause::conflict,
                folder.store->url_of(differing->key) + " is there already, and differs from the new one",
                "Pass --overwrite to replace it.");
  for_each_at_once(writing.is_dry ? 0 : outputs.size(), kFilesAtOnce, [&](size_t index) {
    const Output& output = outputs[index];
    if (!output.is_same)
      folder.store->write_whole(output.key, output.content, Precondition::as_seen(output.old), stop);
  });
}

}  // namespace tablehaul::sct
