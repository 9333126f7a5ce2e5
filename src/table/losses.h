#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"

namespace tablehaul {

// The ways in which a value may be changed, if the user permits it by name.
enum class Loss : uint8_t { time_precision, time_offset, truncate, characters, nul, newlines, empty_vs_null };

inline constexpr std::array<std::string_view, 7> kLossNames{
    "time-precision", "time-offset", "truncate", "characters", "nul", "newlines", "empty-vs-null"};

// Which losses are permitted, and how many values each has changed. Counting is safe from any thread.
class Losses {
 public:
  void allow(Loss loss) { allowed_.at(static_cast<size_t>(loss)) = true; }
  uint64_t count(Loss loss) const { return counts_.at(static_cast<size_t>(loss)); }

  void reset_counts() { std::ranges::fill(counts_, 0); }

  // Counts one changed value, if that is permitted.
  bool accept(Loss loss) {
    const auto index = static_cast<size_t>(loss);
    if (allowed_.at(index)) ++counts_.at(index);
    return allowed_.at(index);
  }

 private:
  std::array<bool, kLossNames.size()> allowed_{};
  std::array<std::atomic<uint64_t>, kLossNames.size()> counts_{};
};

// A value that was refused. Whoever knows where the batch came from can say that instead of the row's number.
class ValueRefused : public Error {
 public:
  ValueRefused(std::string_view where, size_t row_in_batch, std::string detail_text, std::string remedy)
      : Error(Cause::value, std::string(where) + ", " + detail_text, std::move(remedy)),
        row(row_in_batch),
        detail(std::move(detail_text)) {}

  size_t row;
  std::string detail;  // the column and the problem
};

// Where the values of a Column belong in the table, so that code which sees only the column can name them.
struct Place {
  static constexpr uint64_t kHeader = UINT64_MAX;

  std::string_view column;
  uint64_t first_row;  // or kHeader
  Losses* losses;

  [[noreturn]] void refuse(size_t row, std::string_view problem, std::string remedy) const;

  // Returns if the user permits `loss`; `effect` says what permitting it does.
  void lose(Loss loss, size_t row, std::string_view problem, std::string_view remedy,
            std::string_view effect) const;
};

}  // namespace tablehaul
