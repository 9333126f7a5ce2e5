#pragma once

#include <string_view>

namespace tablehaul {

// Writes the bytes that pairs of hex digits spell. Returns false if `digits` is anything else.
bool read_hex(std::string_view digits, char* out);

}  // namespace tablehaul
