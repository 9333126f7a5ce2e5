#include "format/parquet/thrift.h"

#include <string>

namespace tablehaul::parquet {
namespace {

uint64_t to_zigzag(int64_t number) {
  return static_cast<uint64_t>(number) << 1 ^ static_cast<uint64_t>(number >> 63);
}

}  // namespace

Error corrupt(std::string_view what) {
  return {Cause::value, "the Parquet file is corrupt: " + std::string(what), "Get a whole copy of the file."};
}

uint64_t ByteReader::varint() {
  uint64_t number = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const uint8_t next = byte();
    number |= uint64_t{next & 0x7FU} << shift;
    if (next < 0x80) return number;
  }
  throw corrupt("a number is too long");
}

int64_t ByteReader::zigzag() {
  const uint64_t bits = varint();
  return static_cast<int64_t>(bits >> 1 ^ (0 - (bits & 1)));
}

void append_varint(Buffer& out, uint64_t number) {
  char* at = out.room(10);
  for (; number >= 0x80; number >>= 7) *at++ = static_cast<char>(number | 0x80);
  *at++ = static_cast<char>(number);
  out.set_end(at);
}

void ThriftReader::expect(bool is_right_type) {
  if (!is_right_type || depth_ > 32) throw corrupt("its metadata is malformed");
  is_unread_ = false;
}

void ThriftReader::structure(const std::function<void(int)>& on_field) {
  expect(type_ == ThriftType::structure);
  ++depth_;
  int16_t field = 0;
  while (const uint8_t header = in_.byte()) {
    field = static_cast<int16_t>(header >> 4 != 0 ? field + (header >> 4) : in_.zigzag());
    type_ = static_cast<ThriftType>(header & 15);
    is_unread_ = true;
    on_field(field);
    if (is_unread_) skip();
  }
  --depth_;
}

void ThriftReader::list(const std::function<void()>& on_element) {
  expect(type_ == ThriftType::list || type_ == ThriftType::set);
  ++depth_;
  const uint8_t header = in_.byte();
  const auto element = static_cast<ThriftType>(header & 15);
  for (uint64_t count = header >> 4 == 15 ? in_.varint() : header >> 4; count > 0; --count) {
    type_ = std::max(element, ThriftType::byte);  // in a list, a boolean takes a byte
    is_unread_ = true;
    on_element();
    if (is_unread_) skip();
  }
  --depth_;
}

int64_t ThriftReader::integer() {
  expect(type_ >= ThriftType::byte && type_ <= ThriftType::i64);
  return type_ == ThriftType::byte ? in_.byte() : in_.zigzag();
}

size_t ThriftReader::size() {
  const int64_t number = integer();
  expect(number >= 0);
  return static_cast<size_t>(number);
}

bool ThriftReader::boolean() {
  expect(type_ == ThriftType::yes || type_ == ThriftType::no);
  return type_ == ThriftType::yes;
}

std::string_view ThriftReader::binary() {
  expect(type_ == ThriftType::binary);
  return in_.take(in_.varint());
}

void ThriftReader::skip() {
  switch (type_) {
    case ThriftType::yes:
    case ThriftType::no: boolean(); break;
    case ThriftType::real: in_.take(8); break;
    case ThriftType::binary: binary(); break;
    case ThriftType::list:
    case ThriftType::set: list([] {}); break;
    case ThriftType::structure: structure([](int) {}); break;
    default: integer();
  }
  is_unread_ = false;
}

void ThriftWriter::put(unsigned byte) {
  const auto character = static_cast<char>(byte);
  out_.append({&character, 1});
}

void ThriftWriter::header(int field, ThriftType type) {
  if (field == 0) return;
  const int step = field - std::exchange(last_field_, field);
  const bool is_short = step > 0 && step < 16;
  put((is_short ? static_cast<unsigned>(step) << 4 : 0) | static_cast<unsigned>(type));
  if (!is_short) append_varint(out_, to_zigzag(field));
}

void ThriftWriter::i32(int field, int64_t number) {
  header(field, ThriftType::i32);
  append_varint(out_, to_zigzag(static_cast<int32_t>(number)));
}

void ThriftWriter::i64(int field, int64_t number) {
  header(field, ThriftType::i64);
  append_varint(out_, to_zigzag(number));
}

void ThriftWriter::byte(int field, char number) {
  header(field, ThriftType::byte);
  out_.append({&number, 1});
}

void ThriftWriter::binary(int field, std::string_view bytes) {
  header(field, ThriftType::binary);
  append_varint(out_, bytes.size());
  out_.append(bytes);
}

void ThriftWriter::structure(int field, const std::function<void()>& fields) {
  header(field, ThriftType::structure);
  const int outer_field = std::exchange(last_field_, 0);
  fields();
  put(0);
  last_field_ = outer_field;
}

void ThriftWriter::list(int field, ThriftType element, size_t count) {
  header(field, ThriftType::list);
  put(static_cast<unsigned>(std::min<size_t>(count, 15)) << 4 | static_cast<unsigned>(element));
  if (count >= 15) append_varint(out_, count);
}

}  // namespace tablehaul::parquet
