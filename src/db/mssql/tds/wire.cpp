#include "db/mssql/tds/wire.h"

#include <fmt/format.h>
#include <simdutf.h>

namespace tablehaul::tds {

Error malformed(std::string_view what) {
  return {Cause::protocol, fmt::format("malformed TDS reply: {}", what),
          "Check that the port belongs to SQL Server 2012 or later, and that nothing between alters the "
          "traffic."};
}

std::string to_utf16(std::string_view text) {
  std::u16string units(text.size(), u'\0');
  const size_t count = simdutf::convert_utf8_to_utf16le(text.data(), text.size(), units.data());
  if (count == 0 && !text.empty()) {
    throw Error(Cause::usage, "the SQL or a login setting is not valid UTF-8",
                "Run the command in a UTF-8 locale.");
  }
  return {reinterpret_cast<const char*>(units.data()), 2 * count};
}

std::string from_utf16(std::string_view bytes) {
  std::u16string units(bytes.size() / 2, u'\0');
  std::memcpy(units.data(), bytes.data(), 2 * units.size());
  simdutf::to_well_formed_utf16le(units.data(), units.size(), units.data());
  std::string text(3 * units.size(), '\0');
  text.resize(simdutf::convert_valid_utf16le_to_utf8(units.data(), units.size(), text.data()));
  return text;
}

}  // namespace tablehaul::tds
