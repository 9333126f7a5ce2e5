#pragma once

#include "format/text_rows.h"

namespace tablehaul {

inline constexpr size_t kMaxJsonDepth = 256;

// Each record is an object, and each of its fields a column of text. Numbers keep their own digits, and lists
// and objects are kept as JSON; Column::json_literals tells those from strings.
std::unique_ptr<RecordFile> open_json(TextFeed feed);

// Whether `text` is a number by JSON's grammar.
bool is_json_number(std::string_view text);

}  // namespace tablehaul
