#include "bytes/decompress.h"

#include <bzlib.h>
#include <fmt/format.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <algorithm>

#include "base/error.h"
#include "base/quantity.h"

namespace tablehaul {
namespace {

using namespace std::string_view_literals;

class Decompressor : public Input {
 public:
  Decompressor(std::unique_ptr<Input> packed, std::string_view codec)
      : packed_(std::move(packed)), codec_(codec) {}

 protected:
  struct Step {
    size_t consumed;
    size_t produced;
    bool ends_member;
  };

  [[noreturn]] void fail(std::string_view problem) const {
    throw Error(Cause::value, fmt::format("the {} data {}", codec_, problem),
                "Get a whole copy of the file.");
  }

 private:
  virtual void begin_member() = 0;
  virtual Step step(std::string_view in, std::span<char> out) = 0;

  size_t produce(std::span<char> into) final {
    while (true) {
      std::string_view in = packed_->peek(1);
      if (in.size() < 4 * kKiB) in = packed_->peek(256 * kKiB);
      if (!is_in_member_) {
        // Tapes and some archivers pad a file with zeros.
        const size_t padding = std::min(in.find_first_not_of('\0'), in.size());
        packed_->skip(padding);
        if (in.empty()) return 0;
        if (padding > 0) continue;
        begin_member();
      }
      const Step done = step(in, into.first(std::min(into.size(), kGiB)));
      packed_->skip(done.consumed);
      is_in_member_ = !done.ends_member;
      if (done.produced > 0) return done.produced;
      if (is_in_member_ && done.consumed == 0) fail("is cut short");
    }
  }

  std::unique_ptr<Input> packed_;
  std::string_view codec_;
  bool is_in_member_ = false;
};

class Gunzip final : public Decompressor {
 public:
  using Decompressor::Decompressor;

 private:
  void begin_member() override {
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_GZIP;
  }

  Step step(std::string_view in, std::span<char> out) override {
    state_.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(in.data()));
    state_.avail_in = static_cast<uint32_t>(in.size());
    state_.next_out = reinterpret_cast<uint8_t*>(out.data());
    state_.avail_out = static_cast<uint32_t>(out.size());
    const int status = isal_inflate(&state_);
    if (status == ISAL_INCORRECT_CHECKSUM) fail("does not match its checksum");
    if (status != ISAL_DECOMP_OK) fail("is corrupt");
    return {in.size() - state_.avail_in, out.size() - state_.avail_out,
            state_.block_state == ISAL_BLOCK_FINISH};
  }

  inflate_state state_{};
};

class Unzstd final : public Decompressor {
 public:
  using Decompressor::Decompressor;

 private:
  void begin_member() override {}

  Step step(std::string_view in, std::span<char> out) override {
    ZSTD_inBuffer from{.src = in.data(), .size = in.size(), .pos = 0};
    ZSTD_outBuffer to{.dst = out.data(), .size = out.size(), .pos = 0};
    const size_t status = ZSTD_decompressStream(context_.get(), &to, &from);
    if (ZSTD_isError(status) != 0) fail(fmt::format("cannot be unpacked: {}", ZSTD_getErrorName(status)));
    return {from.pos, to.pos, status == 0};
  }

  Handle<ZSTD_DCtx, ZSTD_freeDCtx> context_{ZSTD_createDCtx()};
};

class Bunzip final : public Decompressor {
 public:
  using Decompressor::Decompressor;
  ~Bunzip() override { BZ2_bzDecompressEnd(&stream_); }

 private:
  void begin_member() override {
    BZ2_bzDecompressEnd(&stream_);
    if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }

  Step step(std::string_view in, std::span<char> out) override {
    stream_.next_in = const_cast<char*>(in.data());
    stream_.avail_in = static_cast<unsigned>(in.size());
    stream_.next_out = out.data();
    stream_.avail_out = static_cast<unsigned>(out.size());
    const int status = BZ2_bzDecompress(&stream_);
    if (status != BZ_OK && status != BZ_STREAM_END) fail("is corrupt");
    return {in.size() - stream_.avail_in, out.size() - stream_.avail_out, status == BZ_STREAM_END};
  }

  bz_stream stream_{};
};

}  // namespace

std::unique_ptr<Input> decompress(std::unique_ptr<Input> packed, std::string_view& codec) {
  const std::string_view start = packed->peek(10).substr(0, 10);
  if (start.starts_with("\x1F\x8B")) return std::make_unique<Gunzip>(std::move(packed), codec = "gzip");
  // The second is a skippable frame, which pzstd writes first.
  if (start.starts_with("\x28\xB5\x2F\xFD") || start.starts_with("\x50\x2A\x4D\x18")) {
    return std::make_unique<Unzstd>(std::move(packed), codec = "zstd");
  }
  // Text can start with BZh too, so go on to the mark of a block or of an empty stream.
  if (start.starts_with("BZh") && (start.ends_with("1AY&SY") || start.ends_with("\x17rE8P\x90"))) {
    return std::make_unique<Bunzip>(std::move(packed), codec = "bzip2");
  }
  for (const auto& [magic, kind] : {std::pair{"PK\3\4"sv, "a zip archive or an Excel workbook"},
                                    {"\xFD"
                                     "7zXZ"sv,
                                     "packed with xz"},
                                    {"\xD0\xCF\x11\xE0"sv, "an Excel workbook"}}) {
    if (start.starts_with(magic)) {
      throw Error(Cause::value, fmt::format("it is {}", kind), "Unpack it, or save it as CSV, first.");
    }
  }
  codec = "none";
  return packed;
}

}  // namespace tablehaul
