#include "bytes/code_page.h"

#include <iconv.h>

#include <cerrno>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

namespace tablehaul {

const CodePage& CodePage::numbered(int number) {
  return named(number == kLatin9 ? "iso-8859-15" : "cp" + std::to_string(number));
}

const CodePage& CodePage::named(const std::string& encoding) {
  static std::mutex mutex;
  static std::map<std::string, CodePage> pages;
  const std::scoped_lock lock(mutex);
  return pages.try_emplace(encoding, encoding).first->second;
}

CodePage::CodePage(const std::string& encoding) : codes_(size_t{1} << 16, kNoCode) {
  read_from_iconv(encoding);
  const bool is_932 = encoding == "cp932";
  const auto add = [&](size_t code, char16_t unit) {
    // Where a character has two codes, Windows writes the first, but avoids NEC's copies in code page 932.
    const bool is_copy = is_932 && codes_[unit] >> 8 >= 0xED && codes_[unit] >> 8 <= 0xEE;
    if (unit != kUndefined && unit != kLeadByte && (codes_[unit] == kNoCode || is_copy))
      codes_[unit] = static_cast<uint16_t>(code);
  };
  for (size_t code = 0; code < singles_.size(); ++code) add(code, singles_[code]);
  for (size_t code = 0; code < pairs_.size(); ++code) add(code, pairs_[code]);
}

void CodePage::read_from_iconv(const std::string& encoding) {
  for (size_t byte = 0; byte < 256; ++byte)
    singles_[byte] = byte < 0x80 ? static_cast<char16_t>(byte) : kUndefined;
  iconv_t converter = iconv_open("UTF-16LE", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) return;

  const auto decode = [&](std::string bytes) {
    std::array<char16_t, 2> units{};
    char* in = bytes.data();
    char* out = reinterpret_cast<char*>(units.data());
    size_t in_left = bytes.size();
    size_t out_left = sizeof units;
    if (iconv(converter, &in, &in_left, &out, &out_left) == static_cast<size_t>(-1)) {
      return errno == EINVAL ? kLeadByte : kUndefined;
    }
    iconv(converter, nullptr, nullptr, &out, &out_left);  // 1255 and 1258 hold a letter back for its accent
    return out_left == sizeof(char16_t) ? units[0] : kUndefined;
  };

  for (size_t lead = 0x80; lead < 256; ++lead) {
    singles_[lead] = decode({static_cast<char>(lead)});
    if (singles_[lead] == kUndefined && lead < 0xA0) {
      // Windows, and so SQL Server, reads these gaps as the control characters of the same number.
      singles_[lead] = static_cast<char16_t>(lead);
    } else if (singles_[lead] == kLeadByte) {
      pairs_.resize(size_t{1} << 16, kUndefined);
      for (size_t trail = 0; trail < 256; ++trail) {
        pairs_[lead << 8 | trail] = decode({static_cast<char>(lead), static_cast<char>(trail)});
      }
    }
  }
  iconv_close(converter);
  if (encoding == "cp932" && !pairs_.empty()) {
    // GNU libiconv gives these six their JIS meaning. SQL Server goes by Windows, which has full-width forms.
    constexpr std::array<std::pair<size_t, char16_t>, 6> kWindows{{{0x8160, u'～'},
                                                                   {0x8161, u'∥'},
                                                                   {0x817C, u'－'},
                                                                   {0x8191, u'￠'},
                                                                   {0x8192, u'￡'},
                                                                   {0x81CA, u'￢'}}};
    for (const auto& [bytes, character] : kWindows) pairs_[bytes] = character;
  }
}

char16_t* CodePage::to_utf16(std::string_view bytes, char16_t* out) const {
  if (pairs_.empty()) {
    for (const char byte : bytes) *out++ = singles_[static_cast<uint8_t>(byte)];
    return out;
  }
  for (size_t i = 0; i < bytes.size(); ++i) {
    const size_t lead = static_cast<uint8_t>(bytes[i]);
    char16_t unit = singles_[lead];
    if (unit == kLeadByte) {
      unit = i + 1 < bytes.size() ? pairs_[lead << 8 | static_cast<uint8_t>(bytes[i + 1])] : kUndefined;
      if (unit != kUndefined) ++i;
    }
    *out++ = unit;
  }
  return out;
}

}  // namespace tablehaul
