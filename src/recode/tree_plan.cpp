#include "recode/tree_plan.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/url.h"
#include "format/file_name.h"

namespace tablehaul::recode {
namespace {

struct Found {
  std::vector<ObjectInfo> objects;
  std::string root;          // that their paths are kept below
  bool is_recursive = true;  // so that a rerun would read whatever is written below the root
  bool is_one_file = false;
  bool is_whole_folder = false;
};

std::vector<ObjectInfo> list_visible(Store& store, const std::string& folder, const Note& note,
                                     const std::stop_token& stop) {
  std::vector<ObjectInfo> objects = store.list(folder, stop, Depth::any);
  std::vector<std::string> hidden;
  std::erase_if(objects, [&](const ObjectInfo& object) {
    const std::string path = object.key.substr(folder.size());
    if (("/" + path).contains(fmt::format("/{}", kMarkerPrefix)))
      throw Error(Cause::conflict, store.url_of(folder_of(object.key)) + " holds an unfinished dataset",
                  "Finish or remove it first.");
    if (has_hidden_name(path)) hidden.push_back(path);
    return has_hidden_name(path);
  });
  if (!hidden.empty())
    note(fmt::format("left out {} with a name that starts with _ or ., such as {}",
                     format_count(hidden.size(), "file"), hidden.front()));
  return objects;
}

Found find_files(const Location& source, const Note& note, const std::stop_token& stop) {
  const std::string& key = source.key;
  if (const std::optional<ObjectInfo> file =
          source.is_folder() ? std::nullopt : source.store->stat(key, stop))
    return {.objects = {*file}, .root = folder_of(key), .is_recursive = false, .is_one_file = true};
  const size_t wild = source.is_folder() ? std::string::npos : key.find_first_of("*?[");
  if (wild == std::string::npos) {
    const std::string folder = source.is_folder() ? key : key + "/";
    return {
        .objects = list_visible(*source.store, folder, note, stop), .root = folder, .is_whole_folder = true};
  }
  Found found{.root = folder_of(key.substr(0, wild)),
              .is_recursive = key.find('/', wild) != std::string::npos};
  for (const InputFile& file : list_files(source, nullptr, note, stop).files)
    found.objects.push_back(file.object.value_or(ObjectInfo()));
  return found;
}

// A table is any folder on the way to the file, by its name or its path; or a file in the root, less its
// extensions.
bool is_of_table(const std::string& path, const std::string& pattern) {
  const auto matches = [&](const std::string& name) {
    return fold_case(name) == fold_case(pattern) ||
           ::fnmatch(pattern.c_str(), name.c_str(), FNM_PATHNAME | FNM_CASEFOLD) == 0;
  };
  if (!path.contains('/')) return matches(path) || matches(path.substr(0, path.find('.')));
  for (size_t start = 0, end = path.find('/'); end != std::string::npos;
       start = end + 1, end = path.find('/', start)) {
    if (matches(path.substr(0, end)) || matches(path.substr(start, end - start))) return true;
  }
  return false;
}

void keep_tables(Found& found, const TreeRequest& request) {
  std::vector<bool> is_used(request.tables.size());
  std::erase_if(found.objects, [&](const ObjectInfo& object) {
    bool is_chosen = request.tables.empty();
    for (size_t index = 0; index < is_used.size(); ++index) {
      if (is_of_table(object.key.substr(found.root.size()), request.tables[index]))
        is_used[index] = is_chosen = true;
    }
    return !is_chosen;
  });
  if (const auto unused = std::ranges::find(is_used, false); unused != is_used.end()) {
    throw Error(Cause::missing,
                fmt::format("{} has no table \"{}\"", request.source.url(),
                            request.tables[static_cast<size_t>(unused - is_used.begin())]),
                "A table is a folder's name, or a glob of them.");
  }
}

Item item_in_tree(const TreeRequest& request, const ObjectInfo& object, const std::string& root) {
  Item item{.source = {.location = {request.source.store, object.key}, .object = object},
            .path = object.key.substr(root.size())};
  // A store's key may be anything, but a path must not climb out of the destination.
  const std::string names = "/" + item.path + "/";
  if (names.contains("//") || names.contains("/../") || names.contains("/./") || names.contains('\0'))
    throw Error(Cause::value, fmt::format("{} has an empty, . or .. name in its key", item.source.name()),
                "Rename it, or leave it out with --tables.");
  item.codec = meaning_of_name(item.path).codec;
  if (request.codec && request.codec != item.codec) {
    item.path = unpacked_name(item.path) + std::string(extension_of(*request.codec));
    item.codec = request.codec;
  }
  item.destination = request.destination / item.path;
  return item;
}

Item only_item(const TreeRequest& request, const std::optional<ObjectInfo>& object) {
  const std::string& key = request.destination.key;
  const NameMeaning named = meaning_of_name(key);
  if (!named.foreign_extension.empty() || named.format == "parquet")
    throw Error(Cause::usage, fmt::format("recode cannot write {}", request.destination.url()),
                "It writes text, which may be named .gz or .zst.");
  if (request.codec && named.codec && request.codec != named.codec)
    throw Error(Cause::usage, fmt::format("{} compression contradicts the name {}", name_of(*request.codec),
                                          request.destination.url()));
  return {.source = {.location = request.source, .object = object},
          .destination = request.destination,
          .path = key.substr(folder_of(key).size()),
          .codec = request.codec.value_or(named.codec.value_or(Codec::none))};
}

void refuse_overlap(const TreePlan& plan, const Location& root, bool is_recursive) {
  const std::string inside = root.canonical_url();
  std::set<std::string> sources;
  for (const Item& item : plan.items) sources.insert(item.source.location.canonical_url());
  std::map<std::string, const Item*> destinations;
  for (const Item& item : plan.items) {
    const std::string url = item.destination.canonical_url();
    if (sources.contains(url) || (is_recursive && url.starts_with(inside))) {
      throw Error(Cause::usage,
                  fmt::format("{} is {} the source, which is never changed", item.destination.url(),
                              sources.contains(url) ? "itself" : "inside"),
                  "Choose a destination outside it.");
    }
    if (const auto [other, is_new] = destinations.try_emplace(url, &item); !is_new) {
      throw Error(Cause::conflict,
                  fmt::format("{} and {} would both become {}", other->second->source.name(),
                              item.source.name(), item.destination.url()),
                  "Leave --compression out, or choose one with a glob.");
    }
  }
}

}  // namespace

std::string unpacked_name(const std::string& path) {
  const NameMeaning named = meaning_of_name(path);
  return named.codec || named.foreign_extension == ".bz2" ? path.substr(0, path.rfind('.')) : path;
}

void keep_share(TreePlan& plan, size_t index, size_t count) {
  const auto size_of = [](const Item& item) { return item.source.object ? item.source.object->size : 0; };
  std::ranges::stable_sort(plan.items, std::greater(), size_of);
  std::vector<uint64_t> loads(count);
  for (Item& item : std::exchange(plan.items, {})) {
    const auto lightest = std::ranges::min_element(loads);
    *lightest += size_of(item) + 1;
    if (std::cmp_equal(lightest - loads.begin(), index)) plan.items.push_back(std::move(item));
  }
}

TreePlan plan_tree(const TreeRequest& request, const Note& note, const std::stop_token& stop) {
  Found found = request.is_pipe ? Found{.is_one_file = true} : find_files(request.source, note, stop);
  if (found.objects.empty() && !request.is_pipe)
    throw Error(Cause::missing, "there is no file at " + request.source.url(), "Check the path.");
  if (!request.tables.empty() && found.is_one_file)
    throw Error(Cause::usage, "tables are chosen from a folder, and the source is not one");
  TreePlan plan;
  if (found.is_whole_folder) {
    plan.source_folder = Location{request.source.store, found.root}.canonical_url();
    for (const ObjectInfo& object : found.objects)
      plan.sources.insert(
          percent_encode_beyond_ascii(Location{request.source.store, object.key}.canonical_url()));
  }
  keep_tables(found, request);
  if (request.is_pipe) {
    if (request.destination.is_folder())
      throw Error(Cause::usage, "a pipe has no name to give its file", "Name the file in the destination.");
    return {.items = {only_item(request, std::nullopt)}};
  }
  if (found.is_one_file && !request.destination.is_folder()) {
    plan.items = {only_item(request, found.objects.front())};
  } else {
    if (request.destination.key == "-")
      throw Error(Cause::usage, "many files cannot be written to standard output",
                  "Name one file, or a folder to write to.");
    TreeRequest to_folder = request;
    if (!request.destination.is_folder()) {
      if (const NameMeaning named = meaning_of_name(request.destination.key); named.codec || named.format)
        throw Error(Cause::usage, "the source is many files, and the destination is named like one",
                    "End it in / for a folder. tablehaul copy joins files.");
      to_folder.destination.key += '/';
    }
    plan.root = to_folder.destination;
    for (const ObjectInfo& object : found.objects)
      plan.items.push_back(item_in_tree(to_folder, object, found.root));
  }
  refuse_overlap(plan, {request.source.store, found.root}, found.is_recursive);
  return plan;
}

}  // namespace tablehaul::recode
