#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "db/load/load_report.h"
#include "db/load/table_load.h"
#include "db/load/table_pattern.h"

namespace tablehaul::loading {

// What the load knows of a database that is its source.
struct SourceFacts {
  bool is_same_database = false;
  bool is_same_product = false;
  std::optional<TargetTable> table;
};

// Decides which tables there are, which column takes each field, and how columns follow the data. It changes
// nothing in the database.
//
// Only the lane whose turn it is may make a change, so the outcome does not depend on timing. Other lanes
// `look`, and start their chunk again if the version has moved on by their turn.
class TablePlanner {
 public:
  TablePlanner(const LoadOptions& options, const SourceFacts& source, const Schema& schema,
               const Session& session, std::string run, LoadReport& report);

  uint64_t version() const { return version_; }
  const TablePattern& pattern() const { return pattern_; }
  const Schema& schema() const { return schema_; }
  // Where the fields that name the table are in the schema, if they are.
  std::optional<size_t> position_of(const std::string& field) const { return find_name(names_, field); }

  // ---- Any lane.

  struct Route {
    TableLoad* table = nullptr;
    const Layout* layout = nullptr;
  };
  Route look(const std::string& route) const;
  std::optional<size_t> look_for_field(const std::string& name) const;
  const Slot& slot(size_t number) const;

  // ---- The lane whose turn it is.

  // `route` stands for the values that gave the name. `describe` asks the catalog.
  TableLoad& add_route(const std::string& route, TableName name,
                       const std::function<TargetTable(const TableName&)>& describe);
  size_t add_field(const Field& field);

  struct Arrival {
    size_t field;
    const Column* values;  // null before any row
    size_t row;            // the first that has it
  };
  // Finds or adds a column for each. Throws ValueRefused where that needs --drift.
  void place_fields(TableLoad& table, const std::vector<Arrival>& arrivals);
  void change_type(TableLoad& table, const Slot& slot, ColumnType type);

  // Whether a second look at the source could settle the field's type.
  bool is_sampled(size_t field) const { return fields_[field].basis == Basis::sampled; }

  std::vector<std::string> all_field_names() const;
  std::deque<TableLoad>& tables() { return tables_; }

 private:
  TableLoad& add_table(TargetTable found);
  void match_opening_fields(TableLoad& table);
  void choose_key(TableLoad& table);
  void feed(TableLoad& table, size_t column, size_t field);
  void add_column(TableLoad& table, const Arrival& arrival, bool is_first);
  void choose_stage(TableLoad& table) const;
  void lay_out(TableLoad& table);
  uint32_t slot_for(const TableLoad& table, size_t column);
  std::string folded(const std::string& name) const;

  const LoadOptions& options_;
  const SourceFacts& source_;
  const Schema& schema_;
  const Session& session_;
  std::string run_;
  LoadReport& report_;
  TablePattern pattern_;
  std::vector<std::string> names_;
  std::vector<size_t> loaded_fields_;  // of the schema
  std::deque<TableLoad> tables_;
  std::map<TableName, TableLoad*> by_name_;
  std::set<Layout> layouts_;
  std::map<std::string, uint32_t> slot_numbers_;

  mutable std::mutex mutex_;  // guards changes to the rest, and to each table's layout
  std::atomic<uint64_t> version_{0};
  std::map<std::string, TableLoad*> routes_;
  std::deque<Field> fields_;  // the schema's, then late ones
  std::map<std::string, size_t> late_fields_;
  std::deque<Slot> slots_;
};

// The fields that are not ignored. An ignored one still reaches the load, since it may name the table.
std::vector<size_t> loaded_fields_of(const Schema& schema, const LoadOptions& options);

}  // namespace tablehaul::loading
