#pragma once

#include <cstdint>
#include <string_view>

namespace tablehaul {

// The CRC-32 of gzip and zlib, continued from `crc`.
uint32_t crc32_of(std::string_view bytes, uint32_t crc = 0);

// The CRC-32 of two pieces of data in a row, from that of each.
uint32_t crc32_join(uint32_t first, uint32_t second, uint64_t second_size);

}  // namespace tablehaul
