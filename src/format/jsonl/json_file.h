#pragma once

#include "format/text_rows.h"

namespace tablehaul {

inline constexpr size_t kMaxJsonDepth = 256;

// Each record is an object, and each of its fields a column of text. Numbers keep their own digits, and lists
// and objects are kept as JSON; Column::marks tells those from strings. `root` is the path to an inner object
// that is the row.
std::unique_ptr<RecordFile> open_json(TextFeed feed, std::vector<std::string> root = {});

}  // namespace tablehaul
