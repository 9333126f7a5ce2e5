#pragma once

#include <array>
#include <string_view>
#include <vector>

namespace tablehaul {

// A Windows code page of one or two bytes a character, as look-up tables filled from iconv.
class CodePage {
 public:
  // What bytes with no meaning decode to. It is half a surrogate pair, so no valid text holds it.
  static constexpr char16_t kUndefined = 0xDC00;

  static constexpr int kLatin9 = 28605;

  // Built on first use. In a page that iconv does not know, only ASCII is defined.
  static const CodePage& numbered(int number);

  explicit CodePage(int number);

  // Writes at most one unit for each byte, and returns the end.
  char16_t* to_utf16(std::string_view bytes, char16_t* out) const;

 private:
  static constexpr char16_t kLeadByte = 0xD800;

  std::array<char16_t, 256> singles_{};
  std::vector<char16_t> pairs_;  // by (lead << 8 | trail); empty in a one-byte page
};

}  // namespace tablehaul
