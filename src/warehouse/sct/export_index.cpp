#include "warehouse/sct/export_index.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <mutex>
#include <nlohmann/json.hpp>

#include "base/quantity.h"
#include "base/system.h"
#include "files/file_list.h"

namespace tablehaul::sct {
namespace {

// The SDK keeps 25 connections, and the listing takes one.
constexpr size_t kReadsAtOnce = 24;
constexpr size_t kLargestSmallFile = 16 * kMiB;

std::string parent_of(const std::string& folder) {
  return folder.empty() ? "" : folder_of(folder.substr(0, folder.size() - 1));
}

bool is_descriptor(const std::string& url) {
  return last_name_in(url) == last_name_in(folder_of(url)) + ".json";
}

// SCT's other files, copies that people make of them, and what tablehaul manifest writes.
bool is_bookkeeping(const std::string& name) {
  return name.ends_with(".manifest") || name.ends_with(".sql") || name == "manifest" ||
         name.starts_with("unit.manifest") || name.starts_with("copy.sql") || name == "statistic.json";
}

std::map<std::string, std::string> parse_descriptor(const std::string& text, const std::string& url) {
  const nlohmann::json json = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object()) throw Error(Cause::value, url + " is not a usable descriptor");
  std::map<std::string, std::string> fields;
  for (const auto& [name, value] : json.items()) {
    if (value.is_string() && !value.get_ref<const std::string&>().empty()) fields[name] = value;
  }
  return fields;
}

class Indexer {
 public:
  Indexer(const Location& prefix, const std::function<bool(const std::string&)>& is_excluded,
          const std::stop_token& stop)
      : prefix_(prefix), is_excluded_(is_excluded), stop_(stop) {}

  Index run() && {
    std::future<void> reading;
    prefix_.store->list_pages(prefix_.key, stop_, [&](std::vector<ObjectInfo> page) {
      std::vector<ObjectInfo> small = sort_out(std::move(page));
      if (reading.valid()) reading.get();
      reading = std::async(std::launch::async, [this, objects = std::move(small)] {
        for_each_at_once(objects.size(), kReadsAtOnce, [&](size_t index) { read(objects[index]); });
      });
    });
    reading.get();
    for (auto& [folder, task] : index_.tasks) std::ranges::sort(task.units, {}, &Task::Unit::url);
    return std::move(index_);
  }

 private:
  // Returns those that are to be read.
  std::vector<ObjectInfo> sort_out(std::vector<ObjectInfo> page) {
    std::vector<ObjectInfo> small;
    for (ObjectInfo& object : page) {
      std::string url = prefix_.store->url_of(object.key);
      if (is_excluded_(url) || url.ends_with("$folder$")) continue;
      const std::string name = last_name_in(url);
      if (is_unit_manifest(url) || is_descriptor(url) ||
          (name == "copy.sql" && has_script_.insert(task_folder_of(url)).second)) {
        small.push_back(std::move(object));
      } else if (is_bookkeeping(name)) {
        if (index_.passed_over++ == 0) index_.first_passed_over = url;
      } else {
        index_.files.emplace_hint(index_.files.end(), std::move(url),
                                  File{.store = prefix_.store, .object = std::move(object)});
      }
    }
    return small;
  }

  void read(const ObjectInfo& object) {
    const std::string url = prefix_.store->url_of(object.key);
    try {
      if (object.size > kLargestSmallFile)
        throw Error(Cause::value,
                    fmt::format("{} is over the limit of {}", url, format_size(kLargestSmallFile)));
      std::string text = prefix_.store->read_whole(object, stop_);
      if (is_unit_manifest(url)) {
        Task::Unit unit{.url = url, .entries = parse_redshift_manifest(text, url)};
        const std::scoped_lock lock(mutex_);
        index_.tasks[task_folder_of(url)].units.push_back(std::move(unit));
        return;
      }
      const std::scoped_lock lock(mutex_);
      if (is_descriptor(url)) {
        index_.tasks[folder_of(url)].descriptor = parse_descriptor(text, url);
      } else {
        Task& task = index_.tasks[task_folder_of(url)];
        task.script_url = url;
        task.script = std::move(text);
      }
    } catch (const Error& failure) {
      if (failure.cause() != Cause::value) throw;
      const std::scoped_lock lock(mutex_);
      index_.faults.insert(failure.what());
    }
  }

  const Location& prefix_;
  const std::function<bool(const std::string&)>& is_excluded_;
  const std::stop_token& stop_;
  std::set<std::string> has_script_;
  std::mutex mutex_;  // guards the index's tasks and faults
  Index index_;
};

}  // namespace

Index index_export(const Location& prefix, const std::function<bool(const std::string&)>& is_excluded,
                   const std::stop_token& stop) {
  return Indexer(prefix, is_excluded, stop).run();
}

std::string task_folder_of(const std::string& url) { return parent_of(folder_of(url)); }

bool is_chunk(const std::string& key) {
  return last_name_in(key).starts_with("chunk_") && last_name_in(folder_of(key)).starts_with("unit_");
}

}  // namespace tablehaul::sct
