#pragma once

#include "format/delimited/dialect.h"
#include "format/output_format.h"

namespace tablehaul {

// Delimited text or JSON Lines, in the dialect's encoding. The arguments must outlive it.
std::unique_ptr<OutputFormat> make_text_output(const Schema& schema, const Dialect& dialect,
                                               Compression compression, Losses& losses);

}  // namespace tablehaul
