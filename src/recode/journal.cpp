#include "recode/journal.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <nlohmann/json.hpp>

#include "base/url.h"

namespace tablehaul::recode {
namespace {

using Json = nlohmann::ordered_json;

// The path itself could be too long for one name.
std::string record_path(const std::string& path) {
  std::array<uint8_t, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const uint8_t*>(path.data()), path.size(), digest.data());
  return fmt::format("_recode/_{:02x}.json", fmt::join(std::span(digest).first(16), ""));
}

}  // namespace

Journal::Journal(const TreePlan& plan, const std::stop_token& stop) : root_(plan.root) {
  if (!root_) {
    const Item& item = plan.items.front();
    if (const auto file = item.destination.store->stat(item.destination.key, stop)) files_[item.path] = *file;
    return;
  }
  for (const ObjectInfo& object : root_->store->list(root_->key, stop, Depth::any))
    files_[object.key.substr(root_->key.size())] = object;
}

std::optional<ObjectInfo> Journal::file_at(const std::string& path) const {
  const auto found = files_.find(path);
  return found == files_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Record> Journal::read(const std::string& path, const std::stop_token& stop) const {
  const std::optional<ObjectInfo> object = file_at(record_path(path));
  if (!object || !root_) return std::nullopt;
  try {
    const Json json = Json::parse(root_->store->read_whole(*object, stop));
    if (json.at("format_version") != Record::kFormatVersion) return std::nullopt;
    return Record{.source = json.at("source"),
                  .source_version = json.at("source_version"),
                  .settings = json.at("settings"),
                  .replaced_version = json.at("replaced_version"),
                  .size = json.at("size"),
                  .changed = json.at("changed"),
                  .table = json.contains("table")
                               ? std::optional(Manifest::from_json(json.at("table").dump(), object->key))
                               : std::nullopt};
  } catch (const Json::exception&) {
    return std::nullopt;  // and so its file is someone else's, which only --mode replace overwrites
  }
}

std::vector<std::string> Journal::orphans(const TreePlan& plan, const std::stop_token& stop) const {
  std::set<std::string> planned;
  for (const Item& item : plan.items) planned.insert({item.path, folder_of(item.path)});
  std::vector<std::string> keys;
  for (const auto& [path, file] : files_) {
    if (plan.source_folder.empty() || planned.contains(path) || !planned.contains(folder_of(path))) continue;
    const std::optional<Record> record = read(path, stop);
    if (record && record->size == file.size && !plan.sources.contains(record->source) &&
        record->source.starts_with(percent_encode_beyond_ascii(plan.source_folder)))
      keys.push_back(file.key);
  }
  return keys;
}

void Journal::write(const std::string& path, const Record& record, const std::stop_token& stop) const {
  if (!root_) return;
  Json json{{"format_version", Record::kFormatVersion},
            {"path", percent_encode_beyond_ascii(path)},
            {"source", record.source},
            {"source_version", record.source_version},
            {"settings", record.settings},
            {"replaced_version", record.replaced_version},
            {"size", record.size},
            {"changed", record.changed}};
  if (record.table) json["table"] = Json::parse(record.table->to_json());
  root_->store->write_whole(root_->key + record_path(path), json.dump(2) + "\n", {}, stop);
}

}  // namespace tablehaul::recode
