#pragma once

#include <string_view>

#include "base/buffer.h"

namespace tablehaul::postgres {

// Appends the text of a binary numeric, of any length. Returns false if the bytes are not one.
bool append_numeric(std::string_view bytes, Buffer& text);

}  // namespace tablehaul::postgres
