#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tablehaul::redshift {

// What would make a COPY of files of these sizes slower than it need be. Each slice loads one packed file at
// a time.
std::vector<std::string> advise_on_files(std::vector<uint64_t> sizes, std::optional<uint64_t> slices);

}  // namespace tablehaul::redshift
