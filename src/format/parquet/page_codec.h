#pragma once

#include "bytes/compression.h"
#include "format/parquet/types.h"

namespace tablehaul::parquet {

// Compresses pages. Each thread needs its own.
class PageCompressor {
 public:
  explicit PageCompressor(Compression compression);

  PageCodec codec() const;

  // Valid until the next call.
  std::string_view compress(std::string_view page);

 private:
  Compression compression_;
  Buffer out_;
  Block block_;
  std::unique_ptr<BlockEncoder> deflater_;
  std::shared_ptr<void> zstd_;
};

// Appends exactly `size` bytes to `out`, or throws.
void decompress_page(PageCodec codec, std::string_view packed, size_t size, Buffer& out);

}  // namespace tablehaul::parquet
