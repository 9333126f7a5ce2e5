#pragma once

#include <optional>
#include <string>

#include "bytes/compression.h"

namespace tablehaul {

// What a name such as "orders.TSV.gz" says of its file.
struct NameMeaning {
  std::optional<std::string> format;
  std::optional<Codec> codec;
  std::string foreign_extension;  // of a format or codec that we do not write, such as ".xlsx"
};

NameMeaning meaning_of_name(const std::string& key);

}  // namespace tablehaul
