#include "table/sql_tokens.h"

#include <simdutf.h>

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace tablehaul {
namespace {

constexpr size_t kNone = std::string_view::npos;

// The quoted name or string at the front of `text`.
std::string_view quoted_start(std::string_view text) {
  const char close = text[0] == '[' ? ']' : text[0];
  size_t end = text.find(close, 1);
  while (end != kNone && text.substr(end + 1).starts_with(close)) end = text.find(close, end + 2);
  if (end == kNone) throw Error(Cause::usage, "a quote in the schema never closes");
  return text.substr(0, end + 1);
}

}  // namespace

std::vector<SqlToken> tokenise_sql(std::string_view text) {
  if (!simdutf::validate_utf8(text.data(), text.size()))
    throw Error(Cause::usage, "the schema is not valid UTF-8", "Run the command in a UTF-8 locale.");
  std::vector<SqlToken> tokens;
  bool starts_line = false;
  const auto skip_to = [&](size_t position) { text.remove_prefix(std::min(position, text.size())); };
  while (!text.empty()) {
    if (text.starts_with("--")) {
      skip_to(text.find_first_of("\r\n"));
    } else if (text.starts_with("/*")) {
      skip_to(std::min(text.find("*/", 2), text.size()) + 2);
    } else if (std::string_view(" \t\r\n").contains(text[0])) {
      starts_line |= text[0] == '\n' || text[0] == '\r';
      skip_to(1);
    } else {
      const bool is_quoted = std::string_view("[\"`'").contains(text[0]);
      std::string_view word = text.substr(0, std::max<size_t>(text.find_first_of("(),; \t\r\n[\"`'"), 1));
      word = is_quoted ? quoted_start(text) : word.substr(0, std::min(word.find("--"), word.find("/*")));
      std::string_view rest = word;
      tokens.push_back(
          {.text = is_quoted ? take_item(rest, ',', "[]\"\"``''").value_or("") : std::string(word),
           .written = word,
           .is_quoted = is_quoted,
           .starts_line = std::exchange(starts_line, false)});
      skip_to(word.size());
    }
  }
  return tokens;
}

bool has_words(std::span<const SqlToken> tokens, std::initializer_list<std::string_view> words) {
  return !std::ranges::search(tokens, words, [](const SqlToken& token, std::string_view word) {
            return token.is(word);
          }).empty();
}

std::vector<std::vector<SqlToken>> split_sql_list(std::span<const SqlToken> tokens, bool also_at_lines) {
  std::vector<std::vector<SqlToken>> items(1);
  int depth = 0;
  for (const SqlToken& token : tokens) {
    depth += token.is("(") ? 1 : token.is(")") ? -1 : 0;
    if (depth < 0 || token.is(";")) break;
    const bool is_comma = depth == 0 && token.is(",");
    if (is_comma || (also_at_lines && token.starts_line)) items.emplace_back();
    if (!is_comma) items.back().push_back(token);
  }
  return items;
}

}  // namespace tablehaul
