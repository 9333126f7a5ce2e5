#include "base/hex.h"

#include <cstdint>

namespace tablehaul {

bool read_hex(std::string_view digits, char* out) {
  // Without branches, so that the compiler makes vectors of it.
  uint8_t has_other = digits.size() % 2;
  const auto nibble = [&](char character) {
    const auto digit = static_cast<uint8_t>(character - '0');
    const auto letter = static_cast<uint8_t>((character | 0x20) - 'a');
    has_other |= static_cast<uint8_t>(static_cast<uint8_t>(digit > 9) & static_cast<uint8_t>(letter > 5));
    return digit > 9 ? static_cast<uint8_t>(letter + 10) : digit;
  };
  for (size_t i = 0; i < digits.size() / 2; ++i)
    out[i] = static_cast<char>(nibble(digits[2 * i]) << 4 | nibble(digits[2 * i + 1]));
  return has_other == 0;
}

}  // namespace tablehaul
