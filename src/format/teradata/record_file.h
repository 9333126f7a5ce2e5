#pragma once

#include "format/teradata/options.h"
#include "format/text_rows.h"

namespace tablehaul::teradata {

// Reads an export in any framing but the delimited ones. `on_end` is as for open_binary_records.
std::unique_ptr<RecordFile> open_records(TextFeed feed, const std::string& schema,
                                         const std::string& encoding, const Options& options,
                                         const Note& note, std::function<void(uint64_t)> on_end);

}  // namespace tablehaul::teradata
