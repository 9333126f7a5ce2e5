#include "format/parquet/logical_values.h"

#include "table/transcode.h"
#include "table/values.h"

namespace tablehaul::parquet {
namespace {

struct Finisher {
  const StoredColumn& stored;
  Column& column;
  Buffer& scratch;
  Losses& losses;
  std::vector<RowProblem>& problems;

  template <class From, class To, class Convert>
  void each(Convert convert) const {
    const size_t rows = column.rows;
    const From* from = column.data.as<From>();
    To* to = scratch.reset<To>(rows);
    for (size_t row = 0; row < rows; ++row) to[row] = convert(from[row], row);
    column.data.swap(scratch);
  }

  [[gnu::cold]] int refuse(size_t row, const char* reason, const char* remedy) const {
    problems.push_back({.row = row, .column = stored.field.name, .reason = reason, .remedy = remedy});
    return 0;
  }

  int refuse_range(size_t row) const {
    return refuse(row, "the value is outside the years 1 to 9999, or outside the day",
                  "Leave the column out with --columns.");
  }

  template <class From>
  void times() const {
    const Kind kind = column.type.kind;
    const bool in_nanoseconds = stored.second_digits == 9 || stored.physical == Physical::int96;
    const int64_t factor =
        in_nanoseconds ? 1 : kPowersOfTen.at(static_cast<size_t>(kTickDigits - stored.second_digits));
    const int64_t least = kind == Kind::time ? 0 : kFirstDay * kTicksPerDay / factor;
    const int64_t beyond = (kind == Kind::time ? 1 : kLastDay + 1) * kTicksPerDay / factor;
    const auto to_ticks = [&](From units, size_t row) -> int64_t {
      if (in_nanoseconds) {
        if (units % 100 != 0 && !losses.accept(Loss::time_precision)) {
          return refuse(row, "the time has more than seven fraction digits",
                        "Pass --allow-loss time-precision to cut them.");
        }
        units = units / 100 - (units % 100 < 0 ? 1 : 0);
      }
      return units >= least && units < beyond ? static_cast<int64_t>(units) * factor : refuse_range(row);
    };
    if (kind == Kind::timestamp_offset) {
      each<From, OffsetTimestamp>(
          [&](From units, size_t row) { return OffsetTimestamp{to_ticks(units, row), 0}; });
    } else {
      each<From, int64_t>(to_ticks);
    }
  }

  void run() const {
    const Kind kind = column.type.kind;
    if (has_seconds(kind)) {
      stored.physical == Physical::int96 ? times<Int128>() : times<int64_t>();
    } else if (kind == Kind::date) {
      each<int64_t, int32_t>([&](int64_t day, size_t row) {
        return day >= kFirstDay && day <= kLastDay ? static_cast<int32_t>(day) : refuse_range(row);
      });
    } else if (kind == Kind::decimal && stored.physical < Physical::bytes) {
      const Int128 mask = stored.is_unsigned ? Int128{UINT64_MAX} : -1;
      each<int64_t, Int128>([=](int64_t value, size_t) { return value & mask; });
    } else if (is_text(kind)) {
      repair_utf8(column, scratch, [&](size_t row, std::string_view) {
        if (!losses.accept(Loss::characters))
          refuse(row, "the text is not valid UTF-8", "Pass --allow-loss characters to write U+FFFD instead.");
      });
    }
  }
};

}  // namespace

void to_logical_values(const StoredColumn& stored, Column& column, Buffer& scratch, Losses& losses,
                       std::vector<RowProblem>& problems) {
  Finisher{stored, column, scratch, losses, problems}.run();
}

}  // namespace tablehaul::parquet
