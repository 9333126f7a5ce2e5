#include "dataset/redshift_manifest.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace tablehaul {

using Json = nlohmann::json;

std::vector<ManifestEntry> parse_redshift_manifest(std::string_view json, const std::string& url) {
  static const Json::json_pointer kSize("/meta/content_length");
  std::vector<ManifestEntry> entries;
  try {
    const Json document = Json::parse(json);
    for (const Json& entry : document.at("entries").get_ref<const Json::array_t&>())
      entries.push_back(
          {.url = entry.at("url"),
           .size = entry.contains(kSize) ? std::optional(entry.at(kSize).get<uint64_t>()) : std::nullopt});
  } catch (const Json::exception& problem) {
    throw Error(Cause::value, fmt::format("{} is not a usable Redshift manifest: {}", url, problem.what()),
                "Check that it is whole.");
  }
  return entries;
}

std::string write_redshift_manifest(const std::vector<ManifestEntry>& entries) {
  std::string json = R"({"entries": [)";
  for (const ManifestEntry& entry : entries) {
    fmt::format_to(std::back_inserter(json),
                   R"({}  {{"url": {}, "mandatory": true, "meta": {{"content_length": {}}}}})",
                   &entry == entries.data() ? "\n" : ",\n", Json(entry.url).dump(), entry.size.value_or(0));
  }
  return json + "\n]}\n";
}

}  // namespace tablehaul
