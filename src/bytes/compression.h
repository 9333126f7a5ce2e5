#pragma once

// Compression in two halves, so that it runs on every core and still gives one stream:
//
//   lane 1  text -> BlockEncoder -> Block -.
//   lane 2  text -> BlockEncoder -> Block -+-- in order --> StreamEncoder -> bytes of the file
//
// A file is one gzip member or one zstd frame, because some readers stop silently after the first.

#include <any>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "base/buffer.h"

namespace tablehaul {

enum class Codec : uint8_t { none, gzip, zstd, snappy };  // the last only inside Parquet

Codec parse_codec(std::string_view name);
std::string_view name_of(Codec codec);
std::string_view extension_of(Codec codec);  // ".gz"; empty for none

struct Compression {
  Codec codec = Codec::none;
  int level = 0;

  // Checks the level, or picks the codec's default.
  static Compression of(Codec codec, std::optional<int> level);
};

struct Block {
  Buffer storage;
  std::string_view bytes;  // in `storage`, or the text itself
  size_t text_size = 0;
  uint32_t text_crc = 0;
  std::any summary;  // what a format with a footer needs to know of it
};

// The parallel half. This base class passes text through.
class BlockEncoder {
 public:
  virtual ~BlockEncoder() = default;
  virtual void encode(std::string_view text, Block& block) { block.bytes = text; }
};

// The ordered half. It writes one file after another. This base class passes blocks through.
class StreamEncoder {
 public:
  using Output = std::function<void(std::string_view)>;

  explicit StreamEncoder(Output output) : output_(std::move(output)) {}
  virtual ~StreamEncoder() = default;

  virtual void begin() {}
  virtual void add(const Block& block) { emit(block.bytes); }
  virtual void end() {}

  // Whether the file would end within `limit` bytes if `block` were its last.
  virtual bool fits(const Block& block, uint64_t limit) { return written() + block.bytes.size() <= limit; }

  // Bytes of this file so far; `take_written` also starts the count for the next one.
  uint64_t written() const { return written_; }
  uint64_t take_written() { return std::exchange(written_, 0); }

 protected:
  void emit(std::string_view bytes) {
    written_ += bytes.size();
    output_(bytes);
  }

 private:
  Output output_;
  uint64_t written_ = 0;
};

std::unique_ptr<BlockEncoder> make_block_encoder(Compression compression);

// `threads` and `memory` bound a codec that brings its own workers.
std::unique_ptr<StreamEncoder> make_stream_encoder(Compression compression, unsigned threads, size_t memory,
                                                   StreamEncoder::Output output);

}  // namespace tablehaul
