#pragma once

#include "format/bcp/format_file.h"
#include "format/text_rows.h"

namespace tablehaul::bcp {

// Reads any file that a format file can describe. Its columns are the fields that go to one, in the order of
// their numbers.
std::unique_ptr<RecordFile> open_fields(TextFeed feed, FormatFile format, bool trusts_encoding);

}  // namespace tablehaul::bcp
