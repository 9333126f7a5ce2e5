#include "bytes/gzip_encoder.h"

#include <isa-l/igzip_lib.h>
#include <zlib-ng.h>

#include <array>

#include "base/error.h"
#include "base/quantity.h"
#include "bytes/crc32.h"

namespace tablehaul {
namespace {

class DeflateEncoder : public BlockEncoder {
 public:
  void encode(std::string_view text, Block& block) final {
    constexpr size_t kLongestCall = 16 * kMiB;  // both libraries count in 32 bits
    block.storage.clear();
    for (size_t start = 0; start < text.size(); start += kLongestCall) {
      const std::string_view slice = text.substr(start, kLongestCall);
      const size_t room = slice.size() + slice.size() / 8 + 1024;
      char* out = block.storage.room(room);
      const size_t unused =
          deflate(reinterpret_cast<const uint8_t*>(slice.data()), static_cast<uint32_t>(slice.size()),
                  reinterpret_cast<uint8_t*>(out), static_cast<uint32_t>(room));
      if (unused == 0) throw Error(Cause::io, "gzip compression failed");
      block.storage.set_end(out + room - unused);
    }
    block.bytes = block.storage.view();
    block.text_size = text.size();
    block.text_crc = crc32_of(text);
  }

 private:
  // Returns how much of `room` is left, or 0 on failure.
  virtual size_t deflate(const uint8_t* in, uint32_t size, uint8_t* out, uint32_t room) = 0;
};

class IsalEncoder final : public DeflateEncoder {
 public:
  explicit IsalEncoder(int level) : level_(static_cast<uint32_t>(level)) {
    tables_.reset(ISAL_DEF_LVL3_DEFAULT);
  }

 private:
  size_t deflate(const uint8_t* in, uint32_t size, uint8_t* out, uint32_t room) override {
    isal_deflate_stateless_init(&stream_);
    stream_.level = level_;
    stream_.level_buf = tables_.as<uint8_t>();
    stream_.level_buf_size = static_cast<uint32_t>(tables_.size());
    stream_.flush = FULL_FLUSH;
    stream_.next_in = const_cast<uint8_t*>(in);
    stream_.avail_in = size;
    stream_.next_out = out;
    stream_.avail_out = room;
    return isal_deflate_stateless(&stream_) == COMP_OK ? stream_.avail_out : 0;
  }

  uint32_t level_;
  Buffer tables_;
  isal_zstream stream_{};
};

class ZlibEncoder final : public DeflateEncoder {
 public:
  explicit ZlibEncoder(int level) {
    constexpr int kRawDeflate = -15;
    if (zng_deflateInit2(&stream_, level, Z_DEFLATED, kRawDeflate, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  ~ZlibEncoder() override { zng_deflateEnd(&stream_); }

 private:
  size_t deflate(const uint8_t* in, uint32_t size, uint8_t* out, uint32_t room) override {
    zng_deflateReset(&stream_);
    stream_.next_in = in;
    stream_.avail_in = size;
    stream_.next_out = out;
    stream_.avail_out = room;
    return zng_deflate(&stream_, Z_SYNC_FLUSH) == Z_OK ? stream_.avail_out : 0;
  }

  zng_stream stream_{};
};

class GzipStream final : public StreamEncoder {
 public:
  using StreamEncoder::StreamEncoder;

  void begin() override {
    // Deflate, no name and no time, written on Unix.
    emit({"\x1f\x8b\x08\0\0\0\0\0\0\x03", 10});
    crc_ = 0;
    text_size_ = 0;
  }

  void add(const Block& block) override {
    emit(block.bytes);
    crc_ = crc32_join(crc_, block.text_crc, block.text_size);
    text_size_ += block.text_size;
  }

  void end() override {
    std::array<char, kEndSize> end{0x03, 0x00};  // an empty last block
    store(&end[2], crc_);
    store(&end[6], static_cast<uint32_t>(text_size_));
    emit({end.data(), end.size()});
  }

  bool fits(const Block& block, uint64_t limit) override {
    return written() + block.bytes.size() + kEndSize <= limit;
  }

 private:
  static constexpr size_t kEndSize = 10;

  uint32_t crc_ = 0;
  uint64_t text_size_ = 0;
};

}  // namespace

std::unique_ptr<BlockEncoder> make_deflate_encoder(int level) {
  if (level <= ISAL_DEF_MAX_LEVEL) return std::make_unique<IsalEncoder>(level);
  return std::make_unique<ZlibEncoder>(level);
}

std::unique_ptr<StreamEncoder> make_gzip_stream(StreamEncoder::Output output) {
  return std::make_unique<GzipStream>(std::move(output));
}

}  // namespace tablehaul
