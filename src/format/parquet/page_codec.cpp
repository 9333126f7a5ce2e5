#include "format/parquet/page_codec.h"

#include <brotli/decode.h>
#include <lz4.h>
#include <snappy.h>
#include <sys/uio.h>
#include <zstd.h>

#include "bytes/decompress.h"

namespace tablehaul::parquet {
namespace {

// Returns how many bytes it wrote after the end of `out`, or any other number than `size` on failure.
size_t unpack(PageCodec codec, std::string_view packed, size_t size, Buffer& out) {
  char* into = out.room(size + 1);
  size_t written = size;
  switch (codec) {
    case PageCodec::none: return packed.copy(into, size + 1);
    case PageCodec::snappy: {
      // Half as fast again as RawUncompress, whose inner copies are not inlined in a shared library.
      const iovec whole{.iov_base = into, .iov_len = size};
      return snappy::GetUncompressedLength(packed.data(), packed.size(), &written) && written == size &&
                     snappy::RawUncompressToIOVec(packed.data(), packed.size(), &whole, 1)
                 ? size
                 : SIZE_MAX;
    }
    case PageCodec::gzip: {
      std::string_view found;
      return decompress(std::make_unique<BytesInput>(packed), found)->read(out, size + 1);
    }
    case PageCodec::brotli:
      return BrotliDecoderDecompress(packed.size(), reinterpret_cast<const uint8_t*>(packed.data()), &written,
                                     reinterpret_cast<uint8_t*>(into)) == BROTLI_DECODER_RESULT_SUCCESS
                 ? written
                 : SIZE_MAX;
    case PageCodec::zstd: {
      thread_local const Handle<ZSTD_DCtx, ZSTD_freeDCtx> context(ZSTD_createDCtx());
      return ZSTD_decompressDCtx(context.get(), into, size, packed.data(), packed.size());
    }
    case PageCodec::lz4:
      return static_cast<size_t>(
          LZ4_decompress_safe(packed.data(), into, static_cast<int>(packed.size()), static_cast<int>(size)));
  }
  throw Error(Cause::value, "the Parquet file is packed with LZO or Hadoop's LZ4, which is not supported",
              "Write it with snappy or zstd.");
}

}  // namespace

PageCompressor::PageCompressor(Compression compression)
    : compression_(compression), deflater_(make_block_encoder(compression)) {
  if (compression.codec == Codec::zstd) zstd_ = Handle<ZSTD_CCtx, ZSTD_freeCCtx>(ZSTD_createCCtx());
}

PageCodec PageCompressor::codec() const {
  return std::array{PageCodec::none, PageCodec::gzip, PageCodec::zstd, PageCodec::snappy}.at(
      static_cast<size_t>(compression_.codec));
}

std::string_view PageCompressor::compress(std::string_view page) {
  if (compression_.codec == Codec::none) return page;
  out_.clear();
  if (compression_.codec == Codec::gzip) {
    deflater_->encode(page, block_);
    const auto member =
        make_stream_encoder(compression_, 1, 0, [this](std::string_view bytes) { out_.append(bytes); });
    member->begin();
    member->add(block_);
    member->end();
    return out_.view();
  }
  size_t size = std::max(snappy::MaxCompressedLength(page.size()), ZSTD_compressBound(page.size()));
  char* into = out_.room(size);
  if (compression_.codec == Codec::snappy) {
    snappy::RawCompress(page.data(), page.size(), into, &size);
  } else {
    size = ZSTD_compressCCtx(static_cast<ZSTD_CCtx*>(zstd_.get()), into, size, page.data(), page.size(),
                             compression_.level);
    if (ZSTD_isError(size) != 0) throw Error(Cause::io, "zstd compression failed");
  }
  return {into, size};
}

void decompress_page(PageCodec codec, std::string_view packed, size_t size, Buffer& out) {
  const size_t start = out.size();
  if (size > 0 && unpack(codec, packed, size, out) != size) throw corrupt("a page does not unpack");
  out.set_size(start + size);
}

}  // namespace tablehaul::parquet
