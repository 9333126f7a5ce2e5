#pragma once

// Thrift's compact protocol, as far as Parquet's footer and page headers use it.

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/error.h"

namespace tablehaul::parquet {

Error corrupt(std::string_view what);

// Reads bytes and variable-length integers. Running out throws Truncated.
class ByteReader {
 public:
  struct Truncated : Error {
    Truncated() : Error(corrupt("a structure is cut short")) {}
  };

  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view take(size_t size) {
    if (size > rest_.size()) throw Truncated();
    rest_.remove_prefix(size);
    return {rest_.data() - size, size};
  }
  uint8_t byte() { return static_cast<uint8_t>(take(1)[0]); }
  uint64_t varint();
  int64_t zigzag();

 private:
  std::string_view rest_;
};

void append_varint(Buffer& out, uint64_t number);

enum class ThriftType : uint8_t { yes = 1, no, byte, i16, i32, i64, real, binary, list, set, map, structure };

class ThriftReader {
 public:
  explicit ThriftReader(std::string_view bytes) : in_(bytes) {}

  // Calls `on_field` with each field's number. It reads the value with one of the calls below, or leaves it.
  void structure(const std::function<void(int)>& on_field);
  void list(const std::function<void()>& on_element);
  int64_t integer();
  size_t size();  // an integer that may not be negative
  bool boolean();
  std::string_view binary();

  size_t bytes_left() const { return in_.rest().size(); }

 private:
  void expect(bool is_right_type);
  void skip();

  ByteReader in_;
  ThriftType type_ = ThriftType::structure;  // of the value that is next
  bool is_unread_ = true;
  int depth_ = 0;
};

class ThriftWriter {
 public:
  explicit ThriftWriter(Buffer& out) : out_(out) {}

  // A field number of 0 writes an element of a list, or the outermost structure.
  void i32(int field, int64_t number);
  void i64(int field, int64_t number);
  void byte(int field, char number);
  void boolean(int field, bool truth) { header(field, truth ? ThriftType::yes : ThriftType::no); }
  void binary(int field, std::string_view bytes);
  void structure(int field, const std::function<void()>& fields = [] {});
  void list(int field, ThriftType element, size_t count);  // its elements follow

 private:
  void header(int field, ThriftType type);
  void put(unsigned byte);

  Buffer& out_;
  int last_field_ = 0;
};

}  // namespace tablehaul::parquet
