#pragma once

#include "format/output_format.h"

namespace tablehaul {

// Each block is a row group, encoded and compressed by the lane that read it.
std::unique_ptr<OutputFormat> make_parquet_output(const Schema& schema, Compression compression,
                                                  bool nanoseconds, Losses& losses);

}  // namespace tablehaul
