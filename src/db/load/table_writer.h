#pragma once

#include "db/load/table_load.h"

namespace tablehaul::loading {

// The statements that carry a load out for one table, in every mode.
class TableWriter {
 public:
  TableWriter(Session& session, const LoadOptions& options, TableLoad& table)
      : session_(session), options_(options), table_(table) {}

  // Refuses a table that holds rows, under --mode create.
  void check_mode();

  // Gives the place where the rows land the columns that they need. The first time, it creates the stage, or
  // creates or takes over the table.
  void prepare_landing();

  // Instead, for a stage that another run has made.
  void adopt_stage();

  // After that: the statement for rows that have these of the layout's columns.
  Bulk bulk_for(const Layout& layout, std::string_view presence) const;

  // Inside the transaction, once every row has landed. `is_one_of_many` says whether tables are routed.
  void publish(bool is_one_of_many);

  // Last of all, since no rollback undoes it.
  void advance_identities();

 private:
  TargetTable wanted_landing() const;
  void take_over();
  void evolve(const TargetTable& from, const TargetTable& to);
  void publish_stage(bool is_one_of_many);
  void check_casts();
  void check_upsert();
  uint64_t update_rows();
  uint64_t insert_rows();
  std::string select_from_stage(const std::vector<size_t>& columns) const;
  std::string staged_value(size_t column) const;
  std::string is_present(size_t mask_position) const;
  std::string keys_match() const;

  Session& session_;
  const LoadOptions& options_;
  TableLoad& table_;
};

// The type of the presence mask.
ColumnType mask_type(const Session& session);

void check_row_count(const TableName& table, uint64_t ours, uint64_t theirs);

}  // namespace tablehaul::loading
