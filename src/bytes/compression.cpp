#include "bytes/compression.h"

#include <fmt/format.h>

#include <array>

#include "base/error.h"
#include "base/text.h"
#include "bytes/gzip_encoder.h"
#include "bytes/zstd_encoder.h"

namespace tablehaul {
namespace {

constexpr std::array<std::string_view, 4> kNames{"none", "gzip", "zstd", "snappy"};
constexpr std::array<std::string_view, 4> kExtensions{"", ".gz", ".zst", ""};

}  // namespace

Codec parse_codec(std::string_view name) { return static_cast<Codec>(choose("compression", name, kNames)); }
std::string_view name_of(Codec codec) { return kNames.at(static_cast<size_t>(codec)); }
std::string_view extension_of(Codec codec) { return kExtensions.at(static_cast<size_t>(codec)); }

Compression Compression::of(Codec codec, std::optional<int> level) {
  if (codec == Codec::none || codec == Codec::snappy) {
    if (level) throw Error(Cause::usage, "--level is for gzip and zstd", "Choose one with --compression.");
    return {.codec = codec};
  }
  const int highest = codec == Codec::gzip ? 9 : 19;
  if (level && (*level < 1 || *level > highest)) {
    throw Error(Cause::usage, fmt::format("--level for {} is from 1 to {}", name_of(codec), highest));
  }
  return {.codec = codec, .level = level.value_or(codec == Codec::gzip ? 2 : 1)};
}

std::unique_ptr<BlockEncoder> make_block_encoder(Compression compression) {
  if (compression.codec == Codec::gzip) return make_deflate_encoder(compression.level);
  return std::make_unique<BlockEncoder>();
}

std::unique_ptr<StreamEncoder> make_stream_encoder(Compression compression, unsigned threads, size_t memory,
                                                   StreamEncoder::Output output) {
  if (compression.codec == Codec::gzip) return make_gzip_stream(std::move(output));
  if (compression.codec == Codec::zstd)
    return make_zstd_stream(compression.level, threads, memory, std::move(output));
  return std::make_unique<StreamEncoder>(std::move(output));
}

}  // namespace tablehaul
