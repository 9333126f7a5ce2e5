#pragma once

// What each database's encoder builds on. It turns one column at a time into the bytes of a bulk load, and
// the rows are put together afterwards.

#include <optional>
#include <string>
#include <vector>

#include "table/convert.h"

namespace tablehaul::loading {

// Why a column cannot take a value.
struct Fault {
  size_t row = 0;
  std::string problem;
  std::optional<Loss> loss;      // that would let it in
  Misfit misfit = Misfit::none;  // if it is not of the type at all
  size_t length = 0;             // if it is too long: what it needs, in the column's unit
};

class Faults {
 public:
  Faults(const Column& source, const std::string& declaration, Losses& losses)
      : source_(source), declaration_(declaration), losses_(losses) {}

  std::vector<Fault> list;

  Losses& losses() const { return losses_; }

  void misfit(size_t row, Misfit misfit);
  // `problem` follows the value and precedes the type, such as "is outside the range of".
  void refuse(size_t row, std::string_view problem);
  // These return whether the user permits the loss.
  bool lose(Loss loss, size_t row, std::string_view problem);
  bool cut(size_t row, size_t length, std::string_view unit);

 private:
  const Column& source_;
  const std::string& declaration_;
  Losses& losses_;
};

// The encoded values of a batch, column after column. Value i lies from ends[i] to ends[i + 1].
class Wire {
 public:
  Wire() { clear(); }

  Buffer bytes;
  Column scratch;  // for the encoder

  void clear() {
    bytes.clear();
    *ends_.reset<size_t>(1) = 0;
  }
  size_t count() const { return ends_.size() / sizeof(size_t) - 1; }
  const size_t* ends() const { return ends_.as<size_t>(); }

  // Forgets all but the first values.
  void keep(size_t values) {
    ends_.set_size((values + 1) * sizeof(size_t));
    bytes.set_size(ends()[values]);
  }

  // Adds `write(out, row)` for each row, or else `null`. Together they write at most `most` bytes.
  template <class Write>
  [[gnu::noinline]] void add(const Column& column, size_t most, std::string_view null, Write write) {
    const size_t rows = column.rows;
    auto* ends = reinterpret_cast<size_t*>(ends_.room(rows * sizeof(size_t)));
    char* out = bytes.room(most + column.null_count * null.size());
    const char* const start = bytes.data();
    const bool has_nulls = column.null_count > 0;
    uint64_t null_bytes = 0;
    null.copy(reinterpret_cast<char*>(&null_bytes), sizeof null_bytes);
    for (size_t row = 0; row < rows; ++row) {
      if (has_nulls && column.is_null(row)) {
        store(out, null_bytes);
        out += null.size();
      } else {
        out = write(out, row);
      }
      ends[row] = static_cast<size_t>(out - start);
    }
    bytes.set_end(out);
    ends_.set_end(reinterpret_cast<char*>(ends + rows));
  }

  // For values of a fixed width: `write(out, value, row)` writes at most `widest` bytes.
  template <class T, class Write>
  void add_values(const Column& column, size_t widest, std::string_view null, Write write) {
    add(column, column.rows * widest, null, [values = column.data.as<T>(), write](char* out, size_t row) {
      return write(out, values[row], row);
    });
  }

  // For text and bytes: `write(out, value, row)` adds at most `framing` bytes to each.
  template <class Write>
  void add_strings(const Column& column, size_t framing, std::string_view null, Write write) {
    add(column, column.data.size() + column.rows * framing, null,
        [data = column.data.data(), offsets = column.offsets.as<size_t>(), write](char* out, size_t row) {
          return write(out, std::string_view(data + offsets[row], data + offsets[row + 1]), row);
        });
  }

 private:
  Buffer ends_;
};

template <class T>
char* put(char* out, T value) {
  store(out, value);
  return out + sizeof value;
}

// For a column that counts characters: `value`, or as much of it as fits if it is too long.
std::string_view within_characters(std::string_view value, size_t most, size_t row, Faults& faults);

}  // namespace tablehaul::loading
