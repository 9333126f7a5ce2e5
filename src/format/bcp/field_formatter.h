#pragma once

#include <memory>

#include "format/bcp/format_file.h"
#include "format/row_formatter.h"

namespace tablehaul::bcp {

// Writes any file that a format file can describe. Its column numbers count the columns of `schema`.
std::unique_ptr<RowFormatter> make_field_formatter(FormatFile format, const Schema& schema, Losses& losses);

}  // namespace tablehaul::bcp
