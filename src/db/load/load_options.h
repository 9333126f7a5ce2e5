#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "pipeline/destination.h"
#include "pipeline/memory_budget.h"
#include "pipeline/record_rules.h"

namespace tablehaul::loading {

enum class Folding : uint8_t { none, upper, lower };

// SQL Server's own.
struct BulkHints {
  std::optional<bool> locks_table;                  // unset: for heaps only
  std::vector<std::pair<std::string, bool>> order;  // each column, and whether it descends
  bool fires_triggers = false;
  bool checks_constraints = true;

  bool operator==(const BulkHints&) const = default;
};

// Where a new external table keeps its rows.
struct ExternalPlace {
  std::string location;
  std::string data_source;
  std::string file_format;

  bool operator==(const ExternalPlace&) const = default;
};

// How rows are loaded into tables.
struct LoadOptions {
  static constexpr size_t kUsualMostTables = 2'000;

  std::vector<std::string> into;  // the parts of the name, which may hold {field}
  size_t most_tables = kUsualMostTables;
  Mode mode = Mode::create;
  std::vector<std::string> key;
  bool drifts = false;

  NamedValues map;  // from field to column
  Folding folding = Folding::none;
  Schema default_types;
  bool is_all_text = false;
  ExternalPlace external;

  bool keeps_nulls = true;
  bool keeps_identity = true;
  BulkHints hints;
  std::optional<uint64_t> batch_rows;
  bool commits_batches = false;
  unsigned connections = 1;
  std::string shared_stage;  // a table that outlives the run; see Load::Step

  RecordRules rules;
  MemoryBudget budget;

  bool has_lasting_stage() const { return connections > 1 || !shared_stage.empty(); }
  bool creates_external() const { return !external.location.empty(); }
  std::string fold(std::string_view name) const {
    return folding == Folding::none ? std::string(name) : fold_case(name, folding == Folding::upper);
  }
};

}  // namespace tablehaul::loading
