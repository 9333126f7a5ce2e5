#pragma once

#include "table/batch.h"

namespace tablehaul {

// The values of `column` as a string column: `column` itself if it is one, and otherwise `scratch`.
const Column& as_text(const Column& column, Column& scratch);

// One value, which is not NULL.
std::string text_at(const Column& column, size_t row);

}  // namespace tablehaul
