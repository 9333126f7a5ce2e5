#include "table/losses.h"

#include <fmt/format.h>

#include "base/error.h"

namespace tablehaul {

void Losses::move_counts_to(Losses& total) {
  for (size_t index = 0; index < counts_.size(); ++index) {
    if (counts_.at(index) != 0) total.counts_.at(index) += counts_.at(index).exchange(0);
  }
}

std::vector<RowProblem>& first_for_each_row(std::vector<RowProblem>& problems) {
  std::ranges::stable_sort(problems, {}, &RowProblem::row);
  const auto repeats = std::ranges::unique(problems, {}, &RowProblem::row);
  problems.erase(repeats.begin(), repeats.end());
  return problems;
}

void Place::refuse(size_t row, std::string_view problem, std::string remedy) const {
  const std::string line = first_row == kHeader ? "header" : fmt::format("row {}", first_row + row + 1);
  throw ValueRefused(line, row, fmt::format("column \"{}\": {}", column, problem), std::move(remedy));
}

void Place::lose(Loss loss, size_t row, std::string_view problem, std::string_view remedy,
                 std::string_view effect) const {
  if (losses->accept(loss)) return;
  refuse(row, problem,
         fmt::format("{}, or pass --allow-loss {} to {}.", remedy, kLossNames.at(static_cast<size_t>(loss)),
                     effect));
}

}  // namespace tablehaul
