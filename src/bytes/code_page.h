#pragma once

#include <array>
#include <cstdint>
#include <string>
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

  // Likewise for any encoding of one or two bytes a character.
  static const CodePage& named(const std::string& encoding);

  explicit CodePage(const std::string& encoding);

  // Writes at most one unit for each byte, and returns the end.
  char16_t* to_utf16(std::string_view bytes, char16_t* out) const;

  // The character's byte, or its two bytes with the lead in the high half. kNoCode if the page lacks it.
  static constexpr uint16_t kNoCode = 0xFFFF;
  uint16_t code_of(char16_t unit) const { return codes_[unit]; }
  bool is_lead_byte(char byte) const { return singles_[static_cast<uint8_t>(byte)] == kLeadByte; }

 private:
  void read_from_iconv(const std::string& encoding);

  static constexpr char16_t kLeadByte = 0xD800;

  std::array<char16_t, 256> singles_{};
  std::vector<char16_t> pairs_;  // by (lead << 8 | trail); empty in a one-byte page
  std::vector<uint16_t> codes_;  // by UTF-16 unit
};

}  // namespace tablehaul
