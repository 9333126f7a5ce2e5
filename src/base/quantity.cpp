#include "base/quantity.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "base/error.h"
#include "base/text.h"

namespace tablehaul {
namespace {

struct Quantity {
  double number = 0;
  int power = 0;     // 1 for k, 2 for M, …
  std::string unit;  // what follows that letter, in lower case
};

std::optional<Quantity> parse_quantity(std::string_view text) {
  const size_t number_end = std::min(text.find_first_not_of("0123456789.,_"), text.size());
  std::string digits;
  for (size_t i = 0; i < number_end; ++i) {
    if (text[i] == ',') {
      // "1,5M" may mean one and a half, so a comma must group thousands.
      const size_t group_end = std::min(text.find_first_of(",.", i + 1), number_end);
      if (group_end - i != 4) return std::nullopt;
    } else if (text[i] != '_') {
      digits += text[i];
    }
  }
  Quantity quantity;
  if (digits.empty()) return std::nullopt;
  const char* end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, quantity.number).ptr != end) return std::nullopt;
  quantity.unit = to_lower(trim(text.substr(number_end)));
  if (const size_t index = std::string_view("kmgt").find(quantity.unit[0]); index != std::string_view::npos) {
    quantity.power = static_cast<int>(index) + 1;
    quantity.unit.erase(0, 1);
  }
  return quantity;
}

bool in_range(double value) { return value >= 1 && value < 1e18; }

}  // namespace

uint64_t parse_count(std::string_view text) {
  if (const auto quantity = parse_quantity(text); quantity && quantity->unit.empty()) {
    const double value = quantity->number * std::pow(1000.0, quantity->power);
    // "1.000" is a thousand in much of the world.
    const bool is_whole =
        quantity->power == 0 ? !text.contains('.') : std::abs(value - std::round(value)) < 1e-3;
    if (in_range(value) && is_whole) {
      return static_cast<uint64_t>(std::llround(value));
    }
  }
  throw Error(Cause::usage, fmt::format("'{}' is not a count", text),
              "Give a whole number above zero, such as 50000, 500k or 10M.");
}

uint64_t parse_size(std::string_view text) {
  const auto quantity = parse_quantity(text);
  if (quantity && (quantity->unit.empty() || quantity->unit == "b" || quantity->unit == "ib")) {
    const double value =
        quantity->number * std::pow(quantity->unit == "b" ? 1000.0 : 1024.0, quantity->power);
    if (in_range(value)) return static_cast<uint64_t>(std::llround(value));
  }
  throw Error(Cause::usage, fmt::format("'{}' is not a size", text),
              "Give a number of bytes above zero, such as 500MB or 2GiB.");
}

std::string format_count(uint64_t count) { return fmt::to_string(fmt::group_digits(count)); }

std::string format_count(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_size(uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  static constexpr std::array kUnits{"kB", "MB", "GB", "TB", "PB", "EB"};
  double value = static_cast<double>(bytes) / 1000;
  size_t unit = 0;
  for (; value >= 999.95; ++unit) value /= 1000;
  return fmt::format("{:.1f} {}", value, kUnits.at(unit));
}

std::string format_duration(std::chrono::duration<double> time) {
  if (time.count() < 10) return fmt::format("{:.2f} s", time.count());
  const auto seconds = std::llround(time.count());
  if (seconds < 60) return fmt::format("{} s", seconds);
  if (seconds < 3600) return fmt::format("{} min {} s", seconds / 60, seconds % 60);
  return fmt::format("{} h {} min", seconds / 3600, seconds / 60 % 60);
}

}  // namespace tablehaul
