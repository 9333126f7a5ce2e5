#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <optional>
#include <random>
#include <string>
#include <vector>

#include "base/error.h"
#include "table/batch.h"

namespace tablehaul {

using Value = std::optional<std::string>;

// Seeded randomness for property tests.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t bits() { return engine_(); }
  size_t below(size_t limit) { return engine_() % limit; }

  template <class List>
  auto pick(const List& choices) {
    return choices[below(choices.size())];
  }

  // Up to `most` of the `pieces`, joined.
  std::string text(const std::vector<std::string>& pieces, size_t most) {
    std::string joined;
    for (size_t count = below(most + 1); count > 0; --count) joined += pick(pieces);
    return joined;
  }

 private:
  std::mt19937_64 engine_;
};

inline Column string_column(const std::vector<Value>& values) {
  Column column;
  column.reset(Type{}, values.size());
  size_t* offsets = column.begin_offsets();
  for (size_t row = 0; row < values.size(); ++row) {
    if (!values[row]) column.set_null(row);
    column.data.append(values[row].value_or(""));
    offsets[row + 1] = column.data.size();
  }
  return column;
}

// The cause of the Error that `action` throws, or nothing if it returns.
std::optional<Cause> cause_of(auto action) {
  try {
    action();
  } catch (const Error& failure) {
    return failure.cause();
  }
  return std::nullopt;
}

}  // namespace tablehaul
