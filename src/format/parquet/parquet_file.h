#pragma once

#include "format/parquet/footer.h"
#include "format/records.h"

namespace tablehaul {

// Reads the `wanted` columns, or all if it is empty. `memory` bounds the stored bytes that are read ahead.
std::unique_ptr<RecordFile> open_parquet(parquet::RandomAccess file, const std::vector<std::string>& wanted,
                                         size_t memory);

}  // namespace tablehaul
