#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <optional>
#include <random>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/quantity.h"
#include "bytes/input.h"
#include "format/records.h"
#include "table/column_text.h"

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

// Every row of a file as text. A row with a problem throws.
inline std::vector<std::vector<Value>> read_all(RecordFile& file, size_t chunk_size) {
  std::vector<std::vector<Value>> rows;
  Losses none;
  Batch batch;
  Column scratch;
  std::vector<RowProblem> problems;
  for (const std::unique_ptr<Records> records = file.make_records(none); records->read(chunk_size);) {
    while (records->decode(batch, problems)) {
      if (!problems.empty()) throw Error(Cause::value, problems[0].reason);
      rows.resize(rows.size() + batch.rows);
      for (const Column& column : batch.columns) {
        const Column& text = as_text(column, scratch);
        for (size_t row = 0; row < batch.rows; ++row) {
          rows[rows.size() - batch.rows + row].push_back(text.is_null(row) ? std::nullopt
                                                                           : Value(text.bytes_at(row)));
        }
      }
    }
  }
  return rows;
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
