#pragma once

#include "format/delimited/layout.h"

namespace tablehaul {

// Reads up to the first row of data. Every column is read as text.
std::unique_ptr<RecordFile> open_delimited(TextFeed feed, const DelimitedOptions& options, const Note& note);

}  // namespace tablehaul
