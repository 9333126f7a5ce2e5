#pragma once

#include "bytes/compression.h"

namespace tablehaul {

// Takes plain blocks. Only zstd's own workers can share one frame, so the parallel half is theirs.
std::unique_ptr<StreamEncoder> make_zstd_stream(int level, unsigned threads, size_t memory,
                                                StreamEncoder::Output output);

}  // namespace tablehaul
