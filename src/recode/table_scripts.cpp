#include "recode/table_scripts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

namespace tablehaul::recode {

TableScripts::TableScripts(
    const TreePlan& plan, const Journal& journal,
    const std::function<std::shared_ptr<const Audience>(const std::string& folder)>& audience_of)
    : plan_(plan), journal_(journal), root_(plan.root.value_or(Location())) {
  std::set<std::string> names;  // a file of ours under other compression is replaced
  for (size_t index = 0; const Item& item : plan.items) {
    tables_[folder_of(item.path)].items.push_back(index++);
    names.insert(unpacked_name(item.path));
  }
  const auto refuse_below = [&](const std::string& path, size_t from) {
    for (size_t end = from; end != std::string::npos;
         end = end == 0 ? std::string::npos : folder_of(path.substr(0, end - 1)).size()) {
      if (!tables_.contains(path.substr(0, end))) continue;
      throw Error(Cause::conflict,
                  fmt::format("{} would be loaded as part of the table in {}", (root_ / path).url(),
                              (root_ / path.substr(0, end)).url()),
                  "Give each table a folder of its own, with nothing else in it.");
    }
  };
  for (auto& [folder, table] : tables_) {
    table.audience = audience_of(folder);
    table.audience->check_file_count(table.items.size());
    if (!folder.empty()) refuse_below(folder, folder_of(folder.substr(0, folder.size() - 1)).size());
  }
  for (const auto& [path, file] : journal.files()) {
    if (!has_hidden_name(path) && !names.contains(unpacked_name(path)))
      refuse_below(path, folder_of(path).size());
  }
}

void TableScripts::remove_old() const {
  std::vector<std::string> keys;
  for (const auto& [path, file] : journal_.files()) {
    const std::string folder = folder_of(path);
    if (path.substr(folder.size()) == kLoadScriptName && (folder.empty() || tables_.contains(folder)))
      keys.push_back(file.key);
  }
  root_.store->remove(keys);
}

std::optional<Manifest> TableScripts::combine(const Table& table,
                                              const std::vector<Outcome>& outcomes) const {
  if (std::ranges::any_of(table.items, [&](size_t index) { return !outcomes[index].record.table; }))
    return std::nullopt;
  std::optional<Manifest> whole;
  size_t first = 0;
  for (const size_t index : table.items) {
    const Manifest file = outcomes[index].record.table.value_or(Manifest());
    // A file of no rows shows nothing of the table.
    if (!whole || !whole->profile || whole->profile->rows == 0) {
      if (!whole || !file.schema.empty()) whole = file;
      first = index;
    } else if (file.profile && file.profile->rows > 0) {
      const bool has_same_columns = same_columns(whole->schema, file.schema);
      if (!has_same_columns || whole->dialect != file.dialect || whole->codec != file.codec) {
        throw Error(Cause::value,
                    fmt::format("{} and {} differ in their {}, so they cannot be loaded as one table",
                                plan_.items[first].source.name(), plan_.items[index].source.name(),
                                has_same_columns ? "delimiter, header or compression" : "columns"),
                    has_same_columns ? "Give --out-delimiter, --out-header and --compression."
                                     : "Give each table a folder of its own.");
      }
      whole->profile->merge(*file.profile);
    }
  }
  if (whole && whole->schema.empty())
    throw Error(Cause::value,
                fmt::format("{} and the files beside it are empty, so their columns are not known",
                            plan_.items[first].source.name()),
                "Name them with --schema or --schemas.");
  return whole;
}

std::vector<Error> TableScripts::write(const std::vector<Outcome>& outcomes,
                                       const std::stop_token& stop) const {
  std::vector<Error> failures;
  std::map<std::string, std::string> scripts;  // by folder
  for (const auto& [folder, table] : tables_) {
    try {
      const std::optional<Manifest> whole = combine(table, outcomes);
      if (!whole) continue;
      const std::string script = table.audience->load_script(*whole);
      root_.store->write_whole(root_.key + folder + std::string(kLoadScriptName), script, {}, stop);
      scripts[folder] = script;
    } catch (const Error& failure) {
      throw_if_stopped(stop);
      failures.push_back(failure);
    }
  }
  if (scripts.size() < tables_.size() || tables_.contains("")) return failures;
  // Tables that this run did not choose stay in it.
  for (const auto& [path, file] : journal_.files()) {
    const std::string folder = folder_of(path);
    if (!folder.empty() && path.substr(folder.size()) == kLoadScriptName && !tables_.contains(folder))
      scripts[folder] = root_.store->read_whole(file, stop);
  }
  root_.store->write_whole(root_.key + std::string(kLoadScriptName),
                           fmt::to_string(fmt::join(std::views::values(scripts), "\n")), {}, stop);
  return failures;
}

}  // namespace tablehaul::recode
