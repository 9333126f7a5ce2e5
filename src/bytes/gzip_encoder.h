#pragma once

#include "bytes/compression.h"

namespace tablehaul {

// Deflates each block alone and ends it on a byte boundary. ISA-L serves levels 1 to 3, zlib-ng the rest.
std::unique_ptr<BlockEncoder> make_deflate_encoder(int level);

// Joins such blocks into one gzip member.
std::unique_ptr<StreamEncoder> make_gzip_stream(StreamEncoder::Output output);

}  // namespace tablehaul
