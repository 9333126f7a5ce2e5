#include "db/load/wire.h"

#include <fmt/format.h>
#include <simdutf.h>

#include "base/quantity.h"
#include "base/text.h"
#include "table/column_text.h"

namespace tablehaul::loading {

void Faults::misfit(size_t row, Misfit misfit) {
  list.push_back({.row = row,
                  .problem = describe_misfit(text_at(source_, row), declaration_, misfit),
                  .loss = loss_of(misfit),
                  .misfit = misfit});
}

void Faults::refuse(size_t row, std::string_view problem) {
  list.push_back(
      {.row = row,
       .problem = fmt::format("'{}' {} {}", excerpt(text_at(source_, row)), problem, declaration_)});
}

bool Faults::lose(Loss loss, size_t row, std::string_view problem) {
  if (losses_.accept(loss)) return true;
  refuse(row, problem);
  list.back().loss = loss;
  return false;
}

bool Faults::cut(size_t row, size_t length, std::string_view unit) {
  if (lose(Loss::truncate, row, fmt::format("has {}, so it is too long for", format_count(length, unit))))
    return true;
  list.back().length = length;
  return false;
}

std::string_view within_characters(std::string_view value, size_t most, size_t row, Faults& faults) {
  const size_t length = simdutf::count_utf8(value.data(), value.size());
  if (length <= most) return value;
  faults.cut(row, length, "character");
  size_t end = 0;
  for (size_t count = 0; count < most || continues_character(value[end]); ++end)
    count += continues_character(value[end]) ? 0U : 1U;
  return value.substr(0, end);
}

}  // namespace tablehaul::loading
