#include "files/file_list.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/url.h"
#include "dataset/redshift_manifest.h"
#include "format/file_name.h"

namespace tablehaul {
namespace {

constexpr size_t kNone = std::string::npos;

std::vector<PathValue> values_in_path(std::string_view path) {
  std::vector<PathValue> values;
  for (size_t end = path.find('/'); end != kNone; path.remove_prefix(end + 1), end = path.find('/')) {
    const size_t equals = path.find('=');
    if (equals == 0 || equals > end) continue;
    const std::string value = percent_decode(path.substr(equals + 1, end - equals - 1));
    const bool is_null = value == "__HIVE_DEFAULT_PARTITION__" || value == "NULL";
    values.push_back({percent_decode(path.substr(0, equals)), is_null ? std::nullopt : std::optional(value)});
  }
  return values;
}

class Lister {
 public:
  Lister(const Location& source, const Locator& locate, const Note& note, const std::stop_token& stop)
      : source_(source),
        store_(*source.store),
        locate_(locate),
        note_(note),
        stop_(stop),
        list_{.description = source.url()} {}

  FileList run() && {
    const std::string& key = source_.key;
    if (source_.is_folder()) {
      add_folder(key);
    } else if (const std::optional<ObjectInfo> object = store_.stat(key, stop_)) {
      if (key == folder_of(key) + std::string(kManifestName)) {
        add_folder(folder_of(key));
      } else if (!add_redshift_manifest(*object)) {
        add(*object, key);
      }
    } else if (key.find_first_of("*?[") != kNone) {
      add_glob(key);
    } else {
      add_folder(key + "/");
    }
    if (list_.files.empty())
      throw Error(Cause::missing, fmt::format("there is no file at {}", source_.url()), "Check the path.");
    return std::move(list_);
  }

 private:
  void add(const ObjectInfo& object, const std::string& folder) {
    list_.files.push_back({.location = {source_.store, object.key},
                           .object = object,
                           .path_values = values_in_path(object.key.substr(folder.size()))});
  }

  void add_glob(const std::string& pattern) {
    const std::string folder = folder_of(pattern.substr(0, pattern.find_first_of("*?[")));
    const std::string rest = pattern.substr(folder.size());
    // ** crosses folders, and also stands for none.
    const size_t any_depth = rest.find("**/");
    const auto matches = [&](const std::string& name) {
      if (any_depth == kNone) return ::fnmatch(rest.c_str(), name.c_str(), FNM_PATHNAME) == 0;
      return ::fnmatch(rest.c_str(), name.c_str(), 0) == 0 ||
             ::fnmatch(std::string(rest).erase(any_depth, 3).c_str(), name.c_str(), FNM_PATHNAME) == 0;
    };
    for (const ObjectInfo& object :
         store_.list(folder, stop_, rest.contains('/') ? Depth::any : Depth::one)) {
      const std::string name = object.key.substr(folder.size());
      if (matches(name) && (!has_hidden_name(name) || has_hidden_name(rest))) add(object, folder);
    }
  }

  void add_folder(const std::string& folder) {
    const std::vector<ObjectInfo> objects = store_.list(folder, stop_, Depth::any);
    const auto manifest = std::ranges::find(objects, folder + std::string(kManifestName), &ObjectInfo::key);
    if (manifest != objects.end()) {
      add_dataset(folder, *manifest, objects);
      return;
    }
    list_.is_sct_export = std::ranges::any_of(objects, is_unit_manifest, &ObjectInfo::key);
    if (list_.is_sct_export) {
      for (const ObjectInfo& object : objects) add(object, object.key);
      return;
    }
    for (const ObjectInfo& object : objects) {
      const std::string name = object.key.substr(folder_of(object.key).size());
      if (name.starts_with(kMarkerPrefix) || name == kManifestName) {
        throw Error(Cause::conflict,
                    fmt::format("{} holds {} dataset", store_.url_of(folder_of(object.key)),
                                name == kManifestName ? "a" : "an unfinished"),
                    "Read one finished dataset at a time.");
      }
      if (!has_hidden_name(object.key.substr(folder.size()))) add(object, folder);
    }
    // A README among the data would be read as CSV.
    const auto has_format = [](const InputFile& file) {
      return meaning_of_name(file.location.key).format.has_value();
    };
    const auto stranger = std::ranges::find_if_not(list_.files, has_format);
    if (stranger != list_.files.end() && std::ranges::any_of(list_.files, has_format)) {
      throw Error(Cause::conflict,
                  fmt::format("{} is not named like the data files beside it", stranger->name()),
                  fmt::format("Choose the files with a glob, such as '{}*.csv'.", store_.url_of(folder)));
    }
  }

  void add_listed(const Location& location, const std::optional<ObjectInfo>& object,
                  std::optional<uint64_t> size) {
    if (!object || size.value_or(object->size) != object->size) {
      throw Error(Cause::missing,
                  fmt::format("{} is in the manifest, but {}", location.url(),
                              object ? "has another size" : "is missing"),
                  "Restore it, or export the table again.");
    }
    list_.files.push_back({.location = location, .object = object});
  }

  void add_dataset(const std::string& folder, const ObjectInfo& manifest,
                   const std::vector<ObjectInfo>& objects) {
    for (const Part& part :
         list_.manifest
             .emplace(Manifest::from_json(store_.read_whole(manifest, stop_), store_.url_of(manifest.key)))
             .parts) {
      const std::string key = folder + part.path;
      const auto found = std::ranges::lower_bound(objects, key, {}, &ObjectInfo::key);
      add_listed({source_.store, key},
                 found != objects.end() && found->key == key ? std::optional(*found) : std::nullopt,
                 part.bytes);
      list_.files.back().crc = part.crc;
    }
  }

  bool add_redshift_manifest(const ObjectInfo& object) {
    const std::string name = to_lower(object.key);
    if ((!name.ends_with("manifest") && !name.ends_with("manifest.json")) || object.size > 256 * kMiB)
      return false;
    const std::string text = store_.read_whole(object, stop_);
    if (name.ends_with(".json") && !text.contains("\"entries\"")) return false;
    std::set<std::string> seen;
    for (const ManifestEntry& entry : parse_redshift_manifest(text, source_.url())) {
      if (!seen.insert(entry.url).second) {
        note_(fmt::format("{} is listed twice, and is read once", entry.url));
        continue;
      }
      const Location location = locate_(entry.url);
      if (store_.is_remote() && !location.store->is_remote())
        throw Error(Cause::value, fmt::format("{} lists the local file {}", source_.url(), entry.url));
      add_listed(location, location.store->stat(location.key, stop_), entry.size);
    }
    return true;
  }

  const Location& source_;
  Store& store_;
  const Locator& locate_;
  const Note& note_;
  const std::stop_token& stop_;
  FileList list_;
};

}  // namespace

FileList list_files(const Location& source, const Locator& locate, const Note& note,
                    const std::stop_token& stop) {
  return Lister(source, locate, note, stop).run();
}

}  // namespace tablehaul
