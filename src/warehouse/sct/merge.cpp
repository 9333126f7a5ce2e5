#include "warehouse/sct/merge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/quantity.h"
#include "base/url.h"
#include "warehouse/sct/dialect.h"
#include "warehouse/sct/repeats.h"

namespace tablehaul::sct {
namespace {

using redshift::CopyOptions;
using redshift::CopyStatement;
using redshift::TableName;

constexpr size_t kMostShown = 10;

// Faults of one kind, which have one remedy.
struct Faults {
  Cause cause;
  std::string_view noun;
  std::string_view verdict;
  std::string remedy;
  std::vector<std::string> lines;
};

bool matches(const TableName& name, const std::string& pattern) {
  return std::ranges::any_of(std::array{name.table, name.shown()}, [&](const std::string& text) {
    return to_lower(text) == to_lower(pattern) || ::fnmatch(pattern.c_str(), text.c_str(), FNM_CASEFOLD) == 0;
  });
}

std::string field_of(const Task& task, const std::string& name, const std::string& otherwise = "") {
  const auto found = task.descriptor.find(name);
  return found == task.descriptor.end() ? otherwise : found->second;
}

TableName name_in(const Task& task) {
  return {.schema = field_of(task, "targetSchemaName", field_of(task, "sourceSchemaName")),
          .table = field_of(task, "targetTableName", field_of(task, "sourceTableName"))};
}

class Merger {
 public:
  Merger(const MergeOptions& options, const MergeContext& context, const std::stop_token& stop)
      : options_(options), context_(context), stop_(stop) {}

  void add(const Prefix& prefix) {
    Index index =
        index_export(prefix.folder, [this](const std::string& url) { return is_excluded(url); }, stop_);
    unreadable_.lines.insert(unreadable_.lines.end(), index.faults.begin(), index.faults.end());
    const bool is_plain = index.faults.empty() && std::ranges::all_of(index.tasks, [](const auto& task) {
                            return task.second.units.empty() && name_in(task.second).table.empty();
                          });
    if (is_plain) return add_plain(prefix, std::move(index));
    std::erase_if(index.files, [&](const auto& file) {
      return has_hidden_name(file.second.object.key.substr(prefix.folder.key.size()));
    });
    listed_.merge(index.files);
    std::set<std::string> described;
    for (const auto& [folder, task] : index.tasks) {
      if (!name_in(task).table.empty()) described.insert(to_lower(name_in(task).shown()));
    }
    bool is_used = false;
    const auto is_named = [&](const auto& task) {
      return matches(name_in(task.second), prefix.table->shown());
    };
    // A name for a prefix of many tables chooses among them. Its schema may be one that they are to move to.
    const std::string chosen = !prefix.table || described.size() < 2        ? "*"
                               : std::ranges::any_of(index.tasks, is_named) ? prefix.table->shown()
                                                                            : prefix.table->table;
    for (auto& [folder, task] : index.tasks) {
      const bool is_another = !matches(name_in(task), chosen);
      TableName name = prefix.table.value_or(name_in(task));
      if (name.schema.empty()) name.schema = name_in(task).schema;
      is_used |= !is_another;
      Found& found = tasks_[folder];
      if (is_another) continue;
      if (found.name && to_lower(redshift::in_sql(*found.name)) != to_lower(redshift::in_sql(name)))
        throw Error(Cause::usage,
                    fmt::format("{} is given for both {} and {}", folder, found.name->shown(), name.shown()));
      found = {
          .task = std::move(task), .name = name, .is_listed_whole = folder.starts_with(prefix.folder.url())};
    }
    if (!is_used && prefix.table)
      throw Error(Cause::usage, fmt::format("{} holds {}, and none is {}", prefix.folder.url(),
                                            format_count(described.size(), "table"), prefix.table->shown()));
  }

  std::vector<Table> finish() && {
    for (auto& [folder, found] : tasks_) add_task(folder, found);
    for (const auto& [table, folder] : unscripted_) {
      if (const auto script = has_dialect_.find(to_lower(redshift::in_sql(table->copy.table)));
          script != has_dialect_.end())
        unlike_.lines.push_back(fmt::format("{}, and {} has no copy.sql", script->second, folder));
    }
    settle_unlisted();
    check_repeats();
    throw_faults();
    for (const std::string& pattern : options_.tables) {
      if (std::ranges::none_of(tables_,
                               [&](const auto& table) { return matches(table.second.copy.table, pattern); }))
        throw Error(Cause::missing, fmt::format("the export has no table \"{}\"", pattern),
                    "A table is TABLE or SCHEMA.TABLE, or a glob of them.");
    }
    if (listed_twice_ > 0)
      context_.note(fmt::format("listed {} once that manifests name twice, such as {}",
                                format_count(listed_twice_, "file"), first_listed_twice_));
    if (!dropped_.empty())
      context_.note(fmt::format(
          "left out {} of copy.sql, which can change values or skip rows; --copy-options adds them",
          fmt::join(dropped_, ", ")));
    std::vector<Table> tables;
    for (auto& [name, table] : tables_) {
      if (table.files.empty()) {
        context_.note(fmt::format("{} has no files, so it is left out", table.copy.table.shown()));
      } else {
        choose_dialect(table, has_dialect_.contains(name), options_.dialect, context_.note, stop_);
        tables.push_back(std::move(table));
      }
    }
    if (tables.empty()) throw Error(Cause::missing, "the export holds no data files", "Check the prefix.");
    return tables;
  }

 private:
  struct Found {
    Task task;
    std::optional<TableName> name;  // none if it is not wanted
    bool is_listed_whole = false;
    Table* table = nullptr;
    std::vector<const File*> files;
  };

  bool is_excluded(const std::string& url) const {
    return std::ranges::any_of(options_.excluded, [&](const std::string& text) {
      return url == text || url.starts_with(text.ends_with('/') ? text : text + "/") ||
             url.contains("/" + text + (text.ends_with('/') ? "" : "/"));
    });
  }

  // Null if the user has chosen others.
  Table* table_named(TableName name) {
    if (!options_.schema.empty()) name.schema = options_.schema;
    if (name.schema.empty()) name.schema = "public";
    if (!options_.tables.empty() && std::ranges::none_of(options_.tables, [&](const std::string& pattern) {
          return matches(name, pattern);
        }))
      return nullptr;
    // Redshift folds names.
    return &tables_.try_emplace(to_lower(redshift::in_sql(name)), Table{.copy = {.table = name}})
                .first->second;
  }

  void add_plain(const Prefix& prefix, Index index) {
    const std::string url = prefix.folder.url();
    std::map<std::string, File>& files = index.files;
    if (std::ranges::any_of(files, [](const auto& file) {
          return last_name_in(file.first) == kManifestName ||
                 last_name_in(file.first).starts_with(kMarkerPrefix);
        }))
      throw Error(Cause::usage, url + " holds a dataset of tablehaul's own",
                  "tablehaul sql --for redshift prints its COPY.");
    std::erase_if(files, [&](const auto& file) {
      const bool is_hidden = has_hidden_name(file.first.substr(url.size()));
      if (is_hidden && index.passed_over++ == 0) index.first_passed_over = file.first;
      return is_hidden;
    });
    if (index.passed_over > 0)
      context_.note(
          fmt::format("left out {} named as a manifest or script, or starting with _ or ., such as {}",
                      format_count(index.passed_over, "file"), index.first_passed_over));
    if (const auto first =
            named_by_folder_.try_emplace(prefix.table ? url : to_lower(last_name_in(url)), url).first;
        first->second != url)
      throw Error(Cause::usage,
                  fmt::format("{} and {} would both be named {}", first->second, url, last_name_in(url)),
                  "If they are one table, name it with --into. If not, give a table,prefix list.");
    if (files.empty()) throw Error(Cause::missing, "there is no file at " + url, "Check the prefix.");
    if (!prefix.table && std::ranges::any_of(files, [](const auto& file) { return is_chunk(file.first); }))
      throw Error(Cause::missing, url + " holds SCT's chunks, but no descriptor or unit.manifest",
                  "Copy those too. If all the chunks are of one table, name it with --into.");
    if (Table* table = table_named(prefix.table.value_or(TableName{.table = last_name_in(url)})))
      table->files.merge(files);
  }

  void add_task(const std::string& folder, Found& found) {
    if (found.name && found.name->table.empty() && !found.task.units.empty())
      nameless_.lines.push_back(folder);
    found.table = found.name && !found.name->table.empty() ? table_named(*found.name) : nullptr;
    if (found.table == nullptr) return;
    if (found.is_listed_whole) check_units(folder, found.task);
    if (!options_.dialect && !found.task.script_url.empty()) take_script(found.task, *found.table);
    if (found.task.script_url.empty() && !found.task.units.empty())
      unscripted_.try_emplace(found.table, folder);
    for (const Task::Unit& unit : std::exchange(found.task.units, {})) {
      for (const ManifestEntry& entry : unit.entries) add_entry(entry, unit.url, found);
    }
  }

  // Units count from 1, so a gap is a folder that was lost whole, manifest and all.
  void check_units(const std::string& folder, const Task& task) {
    std::set<uint64_t> numbers;
    for (const Task::Unit& unit : task.units) {
      const std::string name = last_name_in(folder_of(unit.url));
      if (name.starts_with("unit_")) numbers.insert(parse_unsigned(name.substr(5)).value_or(0));
    }
    if (task.units.empty()) context_.note(folder + " has a descriptor, but no unit.manifest");
    for (uint64_t number = 1;
         !numbers.empty() && number < *numbers.rbegin() && gaps_.lines.size() <= kMostShown; ++number) {
      const std::string unit = fmt::format("{}unit_{}/", folder, number);
      const auto file = listed_.lower_bound(unit);
      if (!numbers.contains(number) && !is_excluded(unit) &&
          (file == listed_.end() || !file->first.starts_with(unit)))
        gaps_.lines.push_back(unit);
    }
  }

  void take_script(const Task& task, Table& table) {
    CopyStatement copy = CopyStatement::parse(task.script, task.script_url);
    for (const std::string& keyword : copy.options.keywords(CopyOptions::Role::lossy)) {
      if (keyword != "MAXERROR" || copy.options.skips_bad_rows()) dropped_.insert(keyword);
    }
    const bool keeps_ids = copy.options.has("EXPLICIT_IDS");
    copy.options.remove(CopyOptions::Role::lossy);
    copy.options.remove(CopyOptions::Role::tuning);
    if (keeps_ids) copy.options.set("EXPLICIT_IDS");
    const auto [first, is_new] =
        has_dialect_.try_emplace(to_lower(redshift::in_sql(table.copy.table)), task.script_url);
    if (!is_new && (copy.options != table.copy.options || copy.columns != table.copy.columns))
      unlike_.lines.push_back(fmt::format("{} and {}", first->second, task.script_url));
    table.copy.options = std::move(copy.options);
    table.copy.columns = std::move(copy.columns);
  }

  std::string rewritten(const std::string& url) const {
    for (const auto& [from, to] : options_.rewrites) {
      if (url.starts_with(from)) return to + url.substr(from.size());
    }
    return url;
  }

  void add_entry(const ManifestEntry& entry, const std::string& manifest, Found& found) {
    std::string url = rewritten(entry.url);
    const std::string beside = folder_of(manifest) + last_name_in(url);
    const bool has_moved = url != beside && !listed_.contains(url) && !owners_.contains(url) &&
                           (listed_.contains(beside) || owners_.contains(beside)) &&
                           url.ends_with(beside.substr(task_folder_of(folder_of(manifest)).size()));
    if (has_moved && context_.finds_moved_files) url = beside;
    if (is_excluded(url)) return;
    if (const auto owner = owners_.find(url); owner != owners_.end()) {
      if (owner->second != found.table)
        shared_.lines.push_back(fmt::format("{}: {} and {}", url, owner->second->copy.table.shown(),
                                            found.table->copy.table.shown()));
      if (listed_twice_++ == 0) first_listed_twice_ = url;
      return;
    }
    if (!listed_.contains(url) && !has_moved) look_elsewhere(url);
    auto node = listed_.contains(url) ? listed_.extract(url) : elsewhere_.extract(url);
    if (!node && has_moved) {
      const size_t same = static_cast<size_t>(
          std::mismatch(url.rbegin(), url.rend(), beside.rbegin(), beside.rend()).first - url.rbegin());
      const size_t tail = url.size() - url.find('/', url.size() - same) - 1;
      missing_.remedy = fmt::format("They seem to have moved: pass --rewrite '{}={}'.",
                                    url.substr(0, url.size() - tail), beside.substr(0, beside.size() - tail));
      listed_.erase(beside);
    }
    if (!node || entry.size.value_or(node.mapped().object.size) != node.mapped().object.size) {
      missing_.lines.push_back(fmt::format("{}, in {}{}", url, manifest, node ? ", has another size" : ""));
      return;
    }
    const auto added = found.table->files.insert(std::move(node)).position;
    owners_[added->first] = found.table;
    found.files.push_back(&added->second);
  }

  // A manifest may name files outside the prefixes. One listing serves a whole folder.
  void look_elsewhere(const std::string& url) {
    if (scheme_of(url) != "s3" || missing_.lines.size() > kMostShown ||
        !searched_.insert(folder_of(url)).second)
      return;
    try {
      const Location folder = context_.locate(folder_of(url));
      for (ObjectInfo& object : folder.store->list(folder.key, stop_, Depth::one))
        elsewhere_.try_emplace(folder.store->url_of(object.key), folder.store, object);
    } catch (const Error& failure) {
      if (failure.cause() == Cause::interrupted || failure.retry_may_help()) throw;
    }
  }

  void settle_unlisted() {
    size_t settled = 0;
    std::string first;
    while (!listed_.empty()) {
      auto node = listed_.extract(listed_.begin());
      auto task = tasks_.end();
      for (std::string folder = node.key(); task == tasks_.end() && folder.size() > 1;)
        task = tasks_.find(folder = folder_of(folder.substr(0, folder.size() - 1)));
      Table* table = task == tasks_.end() ? nullptr : task->second.table;
      if (owners_.contains(node.key()) || (task != tasks_.end() && table == nullptr)) continue;
      if (options_.unlisted == Unlisted::stop ||
          (options_.unlisted == Unlisted::include && table == nullptr)) {
        unlisted_.lines.push_back(node.key());
        continue;
      }
      if (settled++ == 0) first = node.key();
      if (options_.unlisted == Unlisted::include) table->files.insert(std::move(node));
    }
    if (settled > 0)
      context_.note(fmt::format("{} {} that no manifest names, such as {}",
                                options_.unlisted == Unlisted::include ? "included" : "left out",
                                format_count(settled, "file"), first));
  }

  void check_repeats() {
    std::map<const Table*, RepeatFinder> finders;
    for (const auto& [folder, found] : tasks_) {
      if (found.files.empty()) continue;
      const std::string source =
          fmt::format("{}.{}.{}", field_of(found.task, "sourceDbName"),
                      field_of(found.task, "sourceSchemaName"), field_of(found.task, "sourceTableName"));
      if (const std::optional<std::string> sign = finders[found.table].add(folder, source, found.files))
        repeats_.lines.push_back(fmt::format("{}: {}", found.table->copy.table.shown(), *sign));
    }
    if (!options_.keeps_repeats || repeats_.lines.empty()) return;
    context_.note("kept what seems to have been exported twice, such as " + repeats_.lines.front());
    repeats_.lines.clear();
  }

  void throw_faults() {
    // The files of a manifest that cannot be read are bound to be unlisted.
    if (!unreadable_.lines.empty()) unlisted_.lines.clear();
    std::optional<Cause> cause;
    std::vector<std::string> summaries;
    std::vector<std::string> details;
    std::vector<std::string> remedies;
    for (const Faults* faults :
         {&unreadable_, &nameless_, &missing_, &gaps_, &shared_, &unlike_, &unlisted_, &repeats_}) {
      if (faults->lines.empty()) continue;
      cause = cause.value_or(faults->cause);
      summaries.push_back(
          fmt::format("{} {}", format_count(faults->lines.size(), faults->noun), faults->verdict));
      details.push_back(summaries.back() + ":");
      for (const std::string& line :
           std::span(faults->lines).first(std::min(faults->lines.size(), kMostShown)))
        details.push_back("  " + line);
      remedies.push_back(faults->remedy);
    }
    if (cause)
      throw Error(*cause, fmt::format("the export has {}", fmt::join(summaries, ", and ")),
                  fmt::to_string(fmt::join(remedies, " ")))
          .with_details(details);
  }

  const MergeOptions& options_;
  const MergeContext& context_;
  const std::stop_token& stop_;

  std::map<std::string, Found> tasks_;
  std::map<std::string, Table> tables_;             // by folded name
  std::map<std::string, std::string> has_dialect_;  // likewise, with the script that gave it
  std::map<std::string, File> listed_;              // and not yet claimed by a manifest
  std::map<std::string, File> elsewhere_;
  std::set<std::string> searched_;
  std::map<std::string_view, const Table*> owners_;  // by URL
  size_t listed_twice_ = 0;
  std::string first_listed_twice_;
  std::set<std::string> dropped_;
  std::map<std::string, std::string> named_by_folder_;  // plain prefixes, by the name that they give
  std::map<const Table*, std::string> unscripted_;      // a task that has no copy.sql

  Faults unreadable_{Cause::value, "manifest or descriptor file", "that cannot be read",
                     "Restore what is damaged, or export it again."};
  Faults nameless_{Cause::missing, "folder", "with no descriptor to name its table",
                   "Name the table with --into, or in a table,prefix list."};
  Faults missing_{Cause::missing, "file", "missing or changed",
                  "Restore what is missing. If the files have moved, say where with --rewrite."};
  Faults gaps_{Cause::missing, "unit", "missing between others",
               "Restore what is missing, or go without it: --exclude FOLDER."};
  Faults shared_{Cause::conflict, "file", "in the manifests of two tables",
                 "Leave one task's folder out with --exclude."};
  Faults unlike_{Cause::conflict, "task", "with another dialect or other columns than its table's first",
                 "Load them apart, with --exclude, or give the dialect of all with --copy-dialect."};
  Faults unlisted_{Cause::conflict, "data file", "that no manifest names",
                   "An agent may still be writing. If not, pass --unlisted ignore, or --unlisted include for "
                   "those in a table's folder."};
  Faults repeats_{Cause::conflict, "task", "whose table seems to have been exported twice",
                  "Leave one export out with --exclude FOLDER, or pass --keep-repeats if their rows differ."};
};

}  // namespace

std::vector<Table> merge_exports(const std::vector<Prefix>& prefixes, const MergeOptions& options,
                                 const MergeContext& context, const std::stop_token& stop) {
  Merger merger(options, context, stop);
  for (const Prefix& prefix : prefixes) merger.add(prefix);
  return std::move(merger).finish();
}

}  // namespace tablehaul::sct
