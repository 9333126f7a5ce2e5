#include "db/postgres/numeric.h"

#include "table/value_text.h"

namespace tablehaul::postgres {

// The form is a count of groups, the power of 10,000 of the first, a sign, the scale, and the groups.
bool append_numeric(std::string_view bytes, Buffer& text) {
  const auto word = [&](int index) {
    return std::byteswap(load<uint16_t>(bytes.data() + ptrdiff_t{2} * index));
  };
  const int count = word(0);
  if (std::ssize(bytes) != 8 + 2 * count) return false;
  const int weight = static_cast<int16_t>(word(1));
  const int scale = word(3);
  switch (word(2)) {
    case 0x0000: break;
    case 0x4000: text.append("-"); break;
    case 0xC000: text.append("NaN"); return true;
    case 0xD000: text.append("Infinity"); return true;
    case 0xF000: text.append("-Infinity"); return true;
    default: return false;
  }
  for (int index = 0; index < count; ++index) {
    if (word(4 + index) >= digits::kFour.size()) return false;
  }
  const auto group = [&](int power) -> uint64_t {
    const int index = weight - power;
    return index >= 0 && index < count ? word(4 + index) : 0;
  };
  const auto write_group = [&](char* at, int power) {
    store(at, digits::kFour[group(power)]);
    return at + 4;
  };
  const int top = std::max(weight, 0);
  char* out = write_unsigned(text.room(static_cast<size_t>(4 * top + scale) + kMaxValueText), group(top));
  for (int power = top - 1; power >= 0; --power) out = write_group(out, power);
  if (scale > 0) {
    *out++ = '.';
    for (int written = 0; written < scale; written += 4) write_group(out + written, -1 - written / 4);
    out += scale;
  }
  text.set_end(out);
  return true;
}

}  // namespace tablehaul::postgres
