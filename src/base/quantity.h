#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace tablehaul {

inline constexpr size_t kKiB = size_t{1} << 10;
inline constexpr size_t kMiB = size_t{1} << 20;
inline constexpr size_t kGiB = size_t{1} << 30;

// "10M", "2.5k" or "1,000,000": powers of 1,000. A usage error unless whole and above zero.
uint64_t parse_count(std::string_view text);

// "100MB" is in powers of 1,000; "100MiB" and "100M" are in powers of 1,024, as split(1) has it.
uint64_t parse_size(std::string_view text);

std::string format_count(uint64_t count);                         // 1,234,567
std::string format_count(uint64_t count, std::string_view noun);  // 1 row, 2 rows
std::string format_size(uint64_t bytes);                          // 1.2 MB
std::string format_duration(std::chrono::duration<double> time);  // 0.25 s, 3 min 20 s

}  // namespace tablehaul
