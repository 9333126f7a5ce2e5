#pragma once

#include <string_view>

namespace tablehaul::tds {

inline constexpr size_t kCollationSize = 5;
inline constexpr int kUtf8CodePage = 65001;

// The code page of a collation's five bytes, or 0 if it is unknown. Then only ASCII can be read.
int code_page_of(std::string_view collation);

}  // namespace tablehaul::tds
