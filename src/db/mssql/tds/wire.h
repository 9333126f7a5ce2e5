#pragma once

// Small pieces of the TDS encoding that several messages share.

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "base/error.h"
#include "table/values.h"

namespace tablehaul::tds {

// Where datetime and smalldatetime count from, in days since 1970.
inline constexpr int32_t kDayOf1900 = -25'567;

Error malformed(std::string_view what);

// UTF-8 to the bytes of UTF-16LE, and back.
std::string to_utf16(std::string_view text);
std::string from_utf16(std::string_view bytes);

template <class T>
void append_number(std::string& out, T value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// Between the order of a GUID's text and that of the wire, where the first three groups are little-endian.
inline Uuid swap_guid_groups(const Uuid& guid) {
  const char* bytes = reinterpret_cast<const char*>(guid.data());
  const uint64_t groups = uint64_t{std::byteswap(load<uint32_t>(bytes))} |
                          uint64_t{std::byteswap(load<uint16_t>(bytes + 4))} << 32 |
                          uint64_t{std::byteswap(load<uint16_t>(bytes + 6))} << 48;
  return std::bit_cast<Uuid>(std::array{groups, load<uint64_t>(bytes + 8)});
}

// Reads little-endian numbers and strings. Running out of bytes is a malformed reply.
class Cursor {
 public:
  virtual ~Cursor() = default;

  // The bytes are valid until the next call.
  virtual std::string_view take(size_t size) = 0;

  template <class T>
  T number() {
    return load<T>(take(sizeof(T)).data());
  }

  // Bytes, or UTF-16 text, after their count.
  template <class Count>
  std::string_view counted_bytes() {
    return take(number<Count>());
  }
  template <class Count>
  std::string text() {
    return from_utf16(take(size_t{2} * number<Count>()));
  }
};

class MemoryCursor final : public Cursor {
 public:
  explicit MemoryCursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(size_t size) override {
    if (size > rest_.size()) throw malformed("a field is longer than its token");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

}  // namespace tablehaul::tds
