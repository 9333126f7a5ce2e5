#pragma once

#include "cli/console/report.h"
#include "job/table_plan.h"

namespace tablehaul {

inline constexpr std::string_view kVerified = "same";

struct TableOutcome {
  enum class State : uint8_t { waiting, started, done, failed };

  std::string name;
  bool counts_rows = true;  // not if it only recodes files, or lists them
  State state = State::waiting;
  size_t planned_units = 0;
  TableRecord record;  // with the units so far
  std::optional<Error> failure;

  std::string_view state_name() const;
  // The units added up, from the first start to the last end.
  UnitRecord total() const;
  // Empty unless it counts them.
  std::string shown_rows() const;
  // source, CPU or destination; empty if that is not known.
  std::string_view limit() const;
  std::vector<std::string> losses() const;
};

struct JobOutcome {
  std::string name;
  bool is_complete = false;
  std::vector<TableOutcome> tables;

  // Such as ", with 6 rows". Empty if no table counts them.
  std::string with_rows() const;

  Json to_json() const;
  std::string to_text() const;
  // One page that needs nothing else.
  std::string to_html() const;
};

// Whether a file that starts so came from `to_html`.
bool starts_as_report(std::string_view start);

}  // namespace tablehaul
