#pragma once

#include <optional>
#include <string_view>

#include "base/buffer.h"
#include "table/values.h"

namespace tablehaul::postgres {

// Appends the text of a binary numeric, of any length. Returns false if the bytes are not one.
bool append_numeric(std::string_view bytes, Buffer& text);

// The reverse. It returns the end, or null if the number has digits past `most_scale` or past what a numeric
// holds. It writes at most 16 bytes more than `text` has.
char* write_numeric(char* out, std::string_view text, std::optional<int> most_scale);
char* write_scaled_numeric(char* out, Int128 scaled, int scale);

}  // namespace tablehaul::postgres
