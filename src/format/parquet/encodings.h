#pragma once

// Parquet's encodings of integers. Their input must lie in a Buffer.

#include <span>

#include "format/parquet/thrift.h"

namespace tablehaul::parquet {

// Runs and bit-packed groups, for numbers of `width` bits, which is at most 32.
void encode_runs(std::span<const uint32_t> numbers, int width, Buffer& out);
void decode_runs(std::string_view bytes, size_t width, std::span<uint32_t> numbers);

// The same for `count` numbers of one bit, as a bitmap in a Buffer.
void encode_bits(const char* bitmap, size_t first, size_t count, Buffer& out);
void decode_bits(std::string_view bytes, size_t count, std::span<uint64_t> words);

// DELTA_BINARY_PACKED. Takes what it reads off `in`.
void decode_deltas(ByteReader& in, std::span<int64_t> numbers);

}  // namespace tablehaul::parquet
