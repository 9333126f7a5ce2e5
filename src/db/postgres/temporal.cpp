#include "db/postgres/temporal.h"

#include <fmt/format.h>

#include <charconv>
#include <chrono>

#include "table/value_text.h"

namespace tablehaul::postgres {
namespace {

// The calendar repeats after this, which brings any year within reach of the usual routines.
constexpr int64_t kDaysIn400Years = 146'097;

// Any value of the four types. Infinities have the extreme days.
struct Moment {
  int64_t day = 0;
  int64_t ticks = 0;
};

int64_t floor_divide(int64_t number, int64_t divisor) {
  return number / divisor - (number % divisor < 0 ? 1 : 0);
}

std::optional<Moment> read_binary(std::string_view bytes, Kind kind) {
  if (bytes.size() != (kind == Kind::date ? 4 : 8)) return std::nullopt;
  if (kind == Kind::date) {
    const int32_t day = std::byteswap(load<int32_t>(bytes.data()));
    if (day == INT32_MAX || day == INT32_MIN) return Moment{.day = day > 0 ? INT64_MAX : INT64_MIN};
    return Moment{.day = day + kDayOf2000};
  }
  const int64_t microseconds = std::byteswap(load<int64_t>(bytes.data()));
  if (kind == Kind::time) {
    if (microseconds < 0 || microseconds > kMicrosecondsPerDay) return std::nullopt;
    return Moment{.day = 0, .ticks = microseconds * kTicksPerMicrosecond};
  }
  if (microseconds == INT64_MAX || microseconds == INT64_MIN) return Moment{.day = microseconds};
  const int64_t in_day = microseconds % kMicrosecondsPerDay;
  return Moment{.day = floor_divide(microseconds, kMicrosecondsPerDay) + kDayOf2000,
                .ticks = (in_day < 0 ? in_day + kMicrosecondsPerDay : in_day) * kTicksPerMicrosecond};
}

// Reads the ISO style: 0044-03-15 13:05:09.25+00:53:28 BC.
class IsoText {
 public:
  explicit IsoText(std::string_view text) : rest_(text) {}

  std::optional<Moment> read(Kind kind) {
    if (rest_.ends_with("infinity")) return Moment{.day = rest_[0] == '-' ? INT64_MIN : INT64_MAX};
    Moment moment;
    if (kind != Kind::time) moment.day = day();
    if (kind != Kind::date) {
      skip(' ');
      moment.ticks = clock();
    }
    if (kind == Kind::timestamp_offset) {
      moment.ticks += skip('-') ? clock() : -(skip('+') ? clock() : 0);
      const int64_t carried = floor_divide(moment.ticks, kTicksPerDay);
      moment = {.day = moment.day + carried, .ticks = moment.ticks - carried * kTicksPerDay};
    }
    const bool is_whole = is_valid_ && (rest_.empty() || rest_ == " BC") && moment.ticks <= kTicksPerDay;
    return is_whole ? std::optional(moment) : std::nullopt;
  }

 private:
  bool skip(char mark) {
    const bool found = rest_.starts_with(mark);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  int64_t number() {
    uint32_t value = 0;
    const auto [end, failure] = std::from_chars(rest_.begin(), rest_.end(), value);
    is_valid_ = is_valid_ && failure == std::errc() && value < 100'000'000;
    rest_ = {end, rest_.end()};
    return is_valid_ ? value : 0;
  }

  int64_t day() {
    const int64_t year = rest_.ends_with(" BC") ? 1 - number() : number();
    const auto month = static_cast<unsigned>(skip('-') ? number() : 0);
    const auto day_of_month = static_cast<unsigned>(skip('-') ? number() : 0);
    const int64_t cycles = floor_divide(year, 400);
    const auto date = std::chrono::year(static_cast<int>(year - 400 * cycles)) / std::chrono::month(month) /
                      std::chrono::day(day_of_month);
    is_valid_ = is_valid_ && date.ok();
    return std::chrono::sys_days(date).time_since_epoch().count() + cycles * kDaysIn400Years;
  }

  // Hours, then as many of minutes, seconds and a fraction as there are.
  int64_t clock() {
    int64_t ticks = number() * 60 * kTicksPerMinute;
    if (skip(':')) ticks += number() * kTicksPerMinute;
    if (skip(':')) ticks += number() * kTicksPerSecond;
    if (!skip('.')) return ticks;
    const size_t before = rest_.size();
    const int64_t fraction = number();
    const size_t digit_count = before - rest_.size();
    is_valid_ = is_valid_ && digit_count <= kTickDigits;
    return is_valid_ ? ticks + fraction * kPowersOfTen.at(kTickDigits - digit_count) : 0;
  }

  std::string_view rest_;
  bool is_valid_ = true;
};

void append_moment(const Moment& moment, const Type& type, Buffer& text) {
  if (moment.day == INT64_MAX || moment.day == INT64_MIN) {
    text.append(moment.day > 0 ? "infinity" : "-infinity");
    return;
  }
  char* out = text.room(kMaxValueText);
  int64_t year = 1;
  if (type.kind != Kind::time) {
    const int64_t cycles = floor_divide(moment.day, kDaysIn400Years);
    const std::chrono::year_month_day date(
        std::chrono::sys_days(std::chrono::days(moment.day - cycles * kDaysIn400Years)));
    year = static_cast<int>(date.year()) + 400 * cycles;
    out = fmt::format_to(out, "{:04}-{:02}-{:02}{}", year > 0 ? year : 1 - year,
                         static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                         type.kind == Kind::date ? "" : " ");
  }
  text.set_end(type.kind == Kind::date ? out : write_time(out, moment.ticks, type.scale));
  if (type.kind == Kind::timestamp_offset) text.append("+00:00");
  if (year < 1) text.append(" BC");
}

template <class T, class Store>
ColumnDecoder decoder_of(const Type& type, bool is_binary, Store to_stored) {
  return [=](const RawColumn& raw, Column& column, const Place& place) {
    const auto read = [&](std::string_view bytes, size_t row) {
      const std::optional<Moment> moment =
          is_binary ? read_binary(bytes, type.kind) : IsoText(bytes).read(type.kind);
      if (!moment)
        place.refuse(row, "the server sent a date or time that cannot be read", "Leave DateStyle at ISO.");
      return *moment;
    };
    bool all_fit = true;
    gather_values<T>(raw, type, column, [&](std::string_view bytes, size_t row) {
      const Moment moment = read(bytes, row);
      all_fit = all_fit && moment.day >= kFirstDay && moment.day <= kLastDay && moment.ticks < kTicksPerDay;
      return to_stored(all_fit ? moment : Moment{});
    });
    if (all_fit) return;
    gather_appending(raw, Type{}, column, [&](std::string_view bytes, size_t row, Buffer& text) {
      append_moment(read(bytes, row), type, text);
    });
  };
}

}  // namespace

ColumnDecoder make_temporal_decoder(const Type& type, bool is_binary) {
  const auto ticks = [](Moment moment) { return moment.day * kTicksPerDay + moment.ticks; };
  if (type.kind == Kind::date) {
    return decoder_of<int32_t>(type, is_binary,
                               [](Moment moment) { return static_cast<int32_t>(moment.day); });
  }
  if (type.kind != Kind::timestamp_offset) return decoder_of<int64_t>(type, is_binary, ticks);
  return decoder_of<OffsetTimestamp>(type, is_binary, [=](Moment moment) {
    return OffsetTimestamp{.utc_ticks = ticks(moment), .offset_minutes = 0};
  });
}

}  // namespace tablehaul::postgres
