#include "bytes/zstd_encoder.h"

#include <zstd.h>

#include <algorithm>
#include <string>

#include "base/error.h"
#include "base/quantity.h"

namespace tablehaul {
namespace {

size_t checked(size_t result) {
  if (ZSTD_isError(result) != 0) {
    throw Error(Cause::io, std::string("zstd compression failed: ") + ZSTD_getErrorName(result));
  }
  return result;
}

class ZstdStream final : public StreamEncoder {
 public:
  ZstdStream(int level, unsigned threads, size_t memory, Output output)
      : StreamEncoder(std::move(output)), context_(ZSTD_createCCtx()) {
    if (!context_) throw std::bad_alloc();
    // High levels would take 100 MB a worker; a 1 MiB window bounds their tables too.
    constexpr int kWindowLog = 20;
    constexpr size_t kJobSize = 2 * kMiB;
    const size_t worker_memory = level <= 5 ? 8 * kMiB : 32 * kMiB;
    const size_t workers = std::min<size_t>(threads, memory / worker_memory);
    set(ZSTD_c_compressionLevel, level);
    set(ZSTD_c_checksumFlag, 1);
    set(ZSTD_c_windowLog, kWindowLog);
    if (level > 5) {
      set(ZSTD_c_hashLog, kWindowLog);
      set(ZSTD_c_chainLog, kWindowLog + 1);
    }
    if (workers > 1) {
      set(ZSTD_c_nbWorkers, static_cast<int>(workers));
      set(ZSTD_c_jobSize, kJobSize);
    }
    out_.reset(kMiB);
  }

  void add(const Block& block) override {
    compress(block.bytes, ZSTD_e_continue);
    unflushed_ += block.bytes.size();
  }

  void end() override { compress({}, ZSTD_e_end); }

  // The workers' output is unknown until flushed, so flush only when the worst case would not fit.
  bool fits(const Block& block, uint64_t limit) override {
    const auto surely_fits = [&] {
      return written() + ZSTD_compressBound(unflushed_ + block.bytes.size()) <= limit;
    };
    if (!surely_fits() && unflushed_ > 0) compress({}, ZSTD_e_flush);
    return surely_fits();
  }

 private:
  void set(ZSTD_cParameter parameter, int value) {
    checked(ZSTD_CCtx_setParameter(context_.get(), parameter, value));
  }

  void compress(std::string_view text, ZSTD_EndDirective directive) {
    ZSTD_inBuffer in{.src = text.data(), .size = text.size(), .pos = 0};
    const bool drain = directive != ZSTD_e_continue;
    size_t pending = 0;
    do {
      ZSTD_outBuffer out{.dst = out_.data(), .size = out_.size(), .pos = 0};
      pending = checked(ZSTD_compressStream2(context_.get(), &out, &in, directive));
      if (out.pos > 0) emit({out_.data(), out.pos});
    } while (drain ? pending > 0 : in.pos < in.size);
    if (drain) unflushed_ = 0;
  }

  Handle<ZSTD_CCtx, ZSTD_freeCCtx> context_;
  Buffer out_;
  size_t unflushed_ = 0;
};

}  // namespace

std::unique_ptr<StreamEncoder> make_zstd_stream(int level, unsigned threads, size_t memory,
                                                StreamEncoder::Output output) {
  return std::make_unique<ZstdStream>(level, threads, memory, std::move(output));
}

}  // namespace tablehaul
