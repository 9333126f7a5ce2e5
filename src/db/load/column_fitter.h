#pragma once

#include "db/load/table_load.h"

namespace tablehaul::loading {

// Turns a field's values into a column's bytes. It keeps scratch space, so each lane has its own.
class ColumnFitter {
 public:
  ColumnFitter(const Session& session, const LoadOptions& options) : session_(session), options_(options) {}

  struct Outcome {
    std::vector<RowProblem> problems;  // by the rows of the given values
    std::vector<size_t> absent;        // rows that are left to the column's default
    // For the rows that a wider column would take. Then nothing else counts.
    std::vector<std::pair<size_t, ColumnType>> wider;
    // A row that shows a guess at the type to be wrong, or that needs the rest of the source to be
    // understood.
    std::optional<RowProblem> doubt;
    bool is_guess_wrong = false;
  };

  // Adds a value to `wire` for each row.
  Outcome fit(const Column& given, const Slot& slot, Wire& wire, Losses& losses);

 private:
  std::optional<std::string> substitute_for(const Slot& slot) const;
  std::vector<Fault> encode(const Column& values, const Slot& slot, Wire& wire, Losses& losses);
  const Column& convert(const Column& values, const Slot& slot, Faults& faults);
  bool find_wider(const Column& values, const Slot& slot, const std::vector<Fault>& faults, Outcome& outcome);
  void check_nulls(const Column& values, const Slot& slot, Outcome& outcome, Losses& losses) const;
  RowProblem problem_of(const Column& values, const Slot& slot, const Fault& fault);

  const Session& session_;
  const LoadOptions& options_;
  Column filled_;
  Column quoted_;
  Column mended_;
  Column text_;
  Column typed_;
};

}  // namespace tablehaul::loading
