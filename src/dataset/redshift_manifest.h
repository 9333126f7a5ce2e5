#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tablehaul {

// A file that Redshift's COPY is to load.
struct ManifestEntry {
  std::string url;
  std::optional<uint64_t> size;
};

// `url` names the manifest in errors.
std::vector<ManifestEntry> parse_redshift_manifest(std::string_view json, const std::string& url);

// Every entry is mandatory, since COPY would otherwise pass over a missing file.
std::string write_redshift_manifest(const std::vector<ManifestEntry>& entries);

}  // namespace tablehaul
