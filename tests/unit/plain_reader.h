#pragma once

// A slow and obvious reader of delimited text, to check the real writer against.

#include "format/delimited/dialect.h"
#include "support.h"

namespace tablehaul {

class PlainReader {
 public:
  PlainReader(const Dialect& dialect, std::string_view text) : dialect_(dialect), rest_(text) {}

  std::vector<std::vector<Value>> rows() {
    std::vector<std::vector<Value>> rows;
    while (!rest_.empty()) {
      std::vector<Value>& row = rows.emplace_back();
      do {
        row.push_back(dialect_.quote && skip({*dialect_.quote}) ? quoted(*dialect_.quote) : bare());
      } while (!skip(dialect_.row_terminator) && skip(dialect_.delimiter));
    }
    return rows;
  }

 private:
  bool skip(const std::string& text) {
    const bool found = rest_.starts_with(text);
    if (found) rest_.remove_prefix(text.size());
    return found;
  }

  char take() {
    const char byte = rest_.at(0);
    rest_.remove_prefix(1);
    return byte;
  }

  Value quoted(char quote) {
    std::string value;
    while (true) {
      if (!dialect_.escape || !skip({*dialect_.escape})) {
        if (skip({quote}) && (dialect_.escape || !rest_.starts_with(quote))) return value;
      }
      value += take();
    }
  }

  char escaped() {
    const char byte = take();
    if (!dialect_.postgres) return byte;
    if (byte >= '0' && byte <= '7')
      return static_cast<char>(std::stoi(std::string{byte, take(), take()}, nullptr, 8));
    const size_t letter = std::string_view("tnr").find(byte);
    return letter == std::string_view::npos ? byte : "\t\n\r"[letter];
  }

  Value bare() {
    const char* start = rest_.data();
    std::string value;
    while (!rest_.starts_with(dialect_.delimiter) && !rest_.starts_with(dialect_.row_terminator)) {
      value += !dialect_.quote && dialect_.escape && skip({*dialect_.escape}) ? escaped() : take();
    }
    return std::string_view(start, rest_.data()) == dialect_.null ? std::nullopt : Value(value);
  }

  const Dialect& dialect_;
  std::string_view rest_;
};

}  // namespace tablehaul
