#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace tablehaul {

// A word, a quoted name or string, or one of ( ) , ; in a table's definition.
struct SqlToken {
  std::string text;          // without its quotes
  std::string_view written;  // where it stands
  bool is_quoted = false;
  bool starts_line = false;

  bool is(std::string_view word) const { return !is_quoted && to_lower(text) == word; }
};

// It passes over comments.
std::vector<SqlToken> tokenise_sql(std::string_view text);

// Whether those words follow one another somewhere.
bool has_words(std::span<const SqlToken> tokens, std::initializer_list<std::string_view> words);

// The items of a list that ends with `tokens`, or at its closing parenthesis.
std::vector<std::vector<SqlToken>> split_sql_list(std::span<const SqlToken> tokens,
                                                  bool also_at_lines = false);

}  // namespace tablehaul
