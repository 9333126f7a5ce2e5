#include "format/teradata/options.h"

#include <map>

#include "base/text.h"

namespace tablehaul::teradata {

Framing parse_framing(std::string_view name) {
  static const std::map<std::string, std::string_view> kOthers{{"formatted", "fastload"},
                                                               {"formatted4", "fastload4"},
                                                               {"unformatted", "unformat"},
                                                               {"vartext", "delimited"}};
  const auto other = kOthers.find(to_lower(name));
  return static_cast<Framing>(
      choose("framing", other == kOthers.end() ? name : other->second, kFramingNames));
}

std::string encoding_of_character_set(const std::string& name) {
  static const std::map<std::string, std::string> kSets{
      {"latin1_0a", "iso-8859-1"}, {"latin9_0a", "iso-8859-15"}, {"latin1252_0a", "cp1252"},
      {"latin1252_3a0", "cp1252"}, {"latin1250_1a0", "cp1250"},  {"cyrillic1251_2a0", "cp1251"},
      {"latin1254_7a0", "cp1254"}, {"hebrew1255_5a0", "cp1255"}, {"arabic1256_6a0", "cp1256"},
      {"latin1258_8a0", "cp1258"}, {"thai874_4a0", "cp874"},     {"kanjisjis_0s", "cp932"},
      {"kanji932_1s0", "cp932"},   {"schinese936_6r0", "cp936"}, {"tchinese950_8r0", "cp950"},
      {"hangul949_7r0", "cp949"}};
  const auto found = kSets.find(to_lower(name));
  return found == kSets.end() ? name : found->second;
}

}  // namespace tablehaul::teradata
