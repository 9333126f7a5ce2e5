#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace tablehaul {

// The ways in which a value may be changed, if the user permits it by name.
enum class Loss : uint8_t { time_precision, time_offset, truncate, characters, nul, newlines, empty_vs_null };

inline constexpr std::array<std::string_view, 7> kLossNames{
    "time-precision", "time-offset", "truncate", "characters", "nul", "newlines", "empty-vs-null"};

// What the record rules have done to values, and the rows that they have turned away.
enum class Ruling : uint8_t {
  ignored,
  null_marker,
  newlines_replaced,
  nested_as_json,
  absent,
  substituted_absent,
  substituted_invalid,
  lacked_required,
  failed_precondition,
  rejected_nested,
  rejected_absent,
};

inline constexpr size_t kRulingCount = static_cast<size_t>(Ruling::rejected_absent) + 1;

// Which losses are permitted, and how many values each loss or ruling has met. Counting is safe from any
// thread.
class Losses {
 public:
  void allow(Loss loss) { allowed_.at(static_cast<size_t>(loss)) = true; }
  uint64_t count(Loss loss) const { return counts_.at(static_cast<size_t>(loss)); }

  uint64_t count(Ruling ruling) const { return counts_.at(index_of(ruling)); }
  void add(Ruling ruling, uint64_t count = 1) { counts_.at(index_of(ruling)) += count; }

  void reset_counts() { std::ranges::fill(counts_, 0); }

  // For work that may be done twice: it counts apart, and hands its counts over once it stands.
  void allow_as(const Losses& other) { allowed_ = other.allowed_; }
  void move_counts_to(Losses& total);

  // Every count, for work that another process will add up.
  std::vector<uint64_t> counts() const { return {counts_.begin(), counts_.end()}; }
  void add(const std::vector<uint64_t>& counts) {
    for (size_t index = 0; index < std::min(counts.size(), counts_.size()); ++index)
      counts_.at(index) += counts[index];
  }

  bool allows(Loss loss) const { return allowed_.at(static_cast<size_t>(loss)); }

  // Counts changed values, if that is permitted.
  bool accept(Loss loss, uint64_t count = 1) {
    const auto index = static_cast<size_t>(loss);
    if (allowed_.at(index)) counts_.at(index) += count;
    return allowed_.at(index);
  }

 private:
  static size_t index_of(Ruling ruling) { return kLossNames.size() + static_cast<size_t>(ruling); }

  std::array<bool, kLossNames.size()> allowed_{};
  std::array<std::atomic<uint64_t>, kLossNames.size() + kRulingCount> counts_{};
};

// Why a row cannot be copied. It ends the run, or becomes a reject.
struct RowProblem {
  size_t row = 0;      // in its batch
  std::string column;  // empty if it is the whole row's
  std::string reason;
  std::string remedy;
  std::optional<Ruling> ruling;  // if a record rule turned it away
};

// Sorts them by row, and drops all but each row's first.
std::vector<RowProblem>& first_for_each_row(std::vector<RowProblem>& problems);

// A value that was refused. Whoever knows where the batch came from can say that instead of the row's number.
class ValueRefused : public Error {
 public:
  ValueRefused(std::string_view where, size_t row_in_batch, std::string detail_text, std::string remedy)
      : Error(Cause::value, std::string(where) + ", " + detail_text, std::move(remedy)),
        row(row_in_batch),
        detail(std::move(detail_text)) {}

  size_t row;
  std::string detail;                    // the column and the problem
  bool is_for_lack_of_evidence = false;  // a look at every row of the source may settle it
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
