#include "bytes/encoding_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "bytes/iconv.h"

namespace tablehaul {
namespace {

using namespace std::string_view_literals;

struct Mark {
  std::string_view bytes;
  std::string_view encoding;
  std::string_view written_for;  // the name that asks for this mark
};

// UTF-32LE comes before UTF-16LE, whose mark starts its own.
constexpr std::array<Mark, 5> kMarks{{{"\xEF\xBB\xBF", "utf-8", "utf-8-sig"},
                                      {"\xFF\xFE\0\0"sv, "utf-32le", "utf-32"},
                                      {"\xFF\xFE", "utf-16le", "utf-16"},
                                      {"\xFE\xFF", "utf-16be", ""},
                                      {"\0\0\xFE\xFF"sv, "utf-32be", ""}}};

// Names from Windows, Python and the databases that iconv lacks, without their punctuation.
constexpr std::array<std::pair<std::string_view, std::string_view>, 12> kOtherNames{{{"utf8sig", "utf8sig"},
                                                                                     {"utf8bom", "utf8sig"},
                                                                                     {"utf8mb4", "utf8"},
                                                                                     {"al32utf8", "utf8"},
                                                                                     {"cp65001", "utf8"},
                                                                                     {"unicode", "utf16"},
                                                                                     {"cp1200", "utf16le"},
                                                                                     {"cp28591", "iso88591"},
                                                                                     {"cp28605", "iso885915"},
                                                                                     {"windows31j", "cp932"},
                                                                                     {"ms932", "cp932"},
                                                                                     {"cp37", "cp037"}}};

std::string without_punctuation(std::string_view name) {
  std::string plain = to_lower(name);
  std::erase_if(plain, [](char c) { return std::string_view("-_ .:").contains(c); });
  return plain;
}

std::optional<std::string> find_encoding(std::string plain) {
  if (const auto* other =
          std::ranges::find(kOtherNames, plain, &std::pair<std::string_view, std::string_view>::first);
      other != kOtherNames.end())
    plain = other->second;
  if (plain == "utf8sig") return "utf-8-sig";
  for (const std::vector<std::string>& names : list_encodings()) {
    const auto found = std::ranges::find(names, plain, without_punctuation);
    // These two stand for whatever the locale has.
    if (found == names.end() || *found == "char" || *found == "wchar_t") continue;
    const std::string canonical = to_lower(iconv_canonicalize(found->c_str()));
    return canonical.starts_with("utf-") || canonical.starts_with("iso-8859") ? canonical : *found;
  }
  return std::nullopt;
}

std::string closest_name(const std::string& plain) {
  std::string closest;
  size_t least = std::min<size_t>(3, plain.size() / 2 + 1);
  const auto consider = [&](std::string_view name) {
    const size_t distance = edit_distance(plain, without_punctuation(name));
    if (distance < least) closest = name;
    least = std::min(least, distance);
  };
  // Among equals, the common ones win.
  for (const std::string_view common :
       {"utf-8", "iso-8859-1", "latin1", "windows-1252", "utf-16", "utf-16le"})
    consider(common);
  for (const std::vector<std::string>& names : list_encodings()) std::ranges::for_each(names, consider);
  return plain == "ansi" ? "windows-1252" : closest;
}

}  // namespace

std::vector<std::vector<std::string>> list_encodings() {
  using List = std::vector<std::vector<std::string>>;
  List list;
  iconvlist(
      [](unsigned count, const char* const* names, void* found) {
        std::ranges::transform(std::span(names, count),
                               std::back_inserter(static_cast<List*>(found)->emplace_back()), to_lower);
        return 0;
      },
      &list);
  return list;
}

std::string checked_encoding(std::string_view name) {
  const std::string plain = without_punctuation(trim(name));
  if (plain == "utf8") return std::string(kUtf8);
  // Such as 1252, win1252 and WE8MSWIN1252.
  const size_t digits = plain.find_last_not_of("0123456789") + 1;
  const bool is_code_page =
      digits == 0 || plain.substr(0, digits).ends_with("win") || plain.starts_with("windows");
  std::optional<std::string> found = find_encoding(plain);
  if (!found && is_code_page) found = find_encoding("cp" + plain.substr(digits));
  if (found) return *found;
  const std::string closest = closest_name(plain);
  throw Error(Cause::usage, fmt::format("'{}' is not a known encoding", name),
              fmt::format("{}tablehaul recode --list-encodings shows them all.",
                          closest.empty() ? "" : "Did you mean " + closest + "? "));
}

std::string without_mark(const std::string& encoding) {
  const auto* mark = std::ranges::find(kMarks, encoding, &Mark::written_for);
  return mark == kMarks.end() || encoding.empty() ? encoding : std::string(mark->encoding);
}

std::string_view byte_order_mark_of(const std::string& encoding) {
  const auto* mark = std::ranges::find(kMarks, without_mark(encoding), &Mark::encoding);
  return mark == kMarks.end() ? "" : mark->bytes;
}

std::optional<std::string> take_byte_order_mark(Input& input, const std::string& given) {
  const auto* mark =
      std::ranges::find_if(kMarks, [&](const Mark& known) { return input.peek(4).starts_with(known.bytes); });
  if (mark == kMarks.end()) return std::nullopt;
  if (!given.empty() && !given.starts_with(mark->encoding) && !mark->encoding.starts_with(given) &&
      !(given.starts_with("ucs") && mark->encoding != kUtf8)) {
    throw Error(Cause::value,
                fmt::format("its byte order mark says that it is {}, not {}", mark->encoding, given),
                "Leave --in-encoding out.");
  }
  input.skip(mark->bytes.size());
  return std::string(mark->encoding);
}

}  // namespace tablehaul
