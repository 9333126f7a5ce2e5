#include "db/mssql/tds/collation.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/buffer.h"

namespace tablehaul::tds {
namespace {

// The SQL_* collations have a sort order, which decides.
int code_page_of_sort_order(int order) {
  struct Range {
    int first;
    int last;
    int code_page;
  };
  static const std::vector<Range> kRanges{
      {30, 35, 437},    {40, 45, 850},    {49, 49, 850},    {50, 54, 1252},   {55, 62, 850},
      {71, 75, 1252},   {80, 98, 1250},   {104, 108, 1251}, {112, 114, 1253}, {120, 124, 1253},
      {128, 130, 1254}, {136, 138, 1255}, {144, 146, 1256}, {152, 160, 1257}, {183, 186, 1252},
      {192, 193, 932},  {194, 195, 949},  {196, 197, 950},  {198, 199, 936},  {200, 200, 932},
      {201, 201, 949},  {202, 202, 950},  {203, 203, 936},  {204, 206, 874},  {210, 217, 1252}};
  const auto found =
      std::ranges::find_if(kRanges, [&](Range range) { return range.first <= order && order <= range.last; });
  return found == kRanges.end() ? 0 : found->code_page;
}

// Windows collations go by their locale. Numbers below 0x400 stand for a language in every region.
int code_page_of_locale(uint32_t locale) {
  struct Locales {
    int code_page;
    std::vector<uint32_t> numbers;
  };
  static const std::vector<Locales> kLocales{
      {874, {0x1E}},
      {932, {0x11}},
      {936, {0x804, 0x1004}},
      {949, {0x12}},
      {950, {0x404, 0xC04, 0x1404}},
      {1250, {0x05, 0x0E, 0x15, 0x18, 0x1A, 0x1B, 0x1C, 0x24, 0x42}},
      {1251,
       {0x02, 0x19, 0x22, 0x23, 0x28, 0x2F, 0x3F, 0x40, 0x44, 0x50, 0x6D, 0x85, 0x82C, 0x843, 0xC1A, 0x1C1A,
        0x201A}},
      {1252, {0x03, 0x06, 0x07, 0x09, 0x0A, 0x0B, 0x0C, 0x0F, 0x10, 0x13, 0x14, 0x16,
              0x17, 0x1D, 0x21, 0x2B, 0x2D, 0x2E, 0x36, 0x37, 0x38, 0x3B, 0x3E, 0x41,
              0x52, 0x56, 0x5D, 0x5E, 0x5F, 0x62, 0x6F, 0x7A, 0x7C, 0x7E, 0x83}},
      {1253, {0x08}},
      {1254, {0x1F, 0x2C, 0x43}},
      {1255, {0x0D}},
      {1256, {0x01, 0x20, 0x29, 0x80, 0x8C}},
      {1257, {0x25, 0x26, 0x27}},
      {1258, {0x2A}}};
  for (const uint32_t wanted : {locale, locale & 0x3FF}) {
    for (const Locales& locales : kLocales) {
      if (std::ranges::contains(locales.numbers, wanted)) return locales.code_page;
    }
  }
  return 0;
}

}  // namespace

int code_page_of(std::string_view collation) {
  constexpr uint32_t kUtf8Flag = 0x04000000;
  const auto locale_and_flags = load<uint32_t>(collation.data());
  const int sort_order = static_cast<uint8_t>(collation[4]);
  if ((locale_and_flags & kUtf8Flag) != 0) return kUtf8CodePage;
  return sort_order != 0 ? code_page_of_sort_order(sort_order)
                         : code_page_of_locale(locale_and_flags & 0xFFFF);
}

}  // namespace tablehaul::tds
