#pragma once

#include <unordered_map>

#include "db/load/bulk_sender.h"
#include "db/load/table_planner.h"

namespace tablehaul::loading {

// Finds the table of each row, for one lane. It remembers what the planner has said until `forget`.
class RowRouter {
 public:
  static constexpr uint32_t kNowhere = UINT32_MAX;

  RowRouter(TablePlanner& planner, BulkSender& sender, const Session& session, const LoadOptions& options)
      : planner_(planner), sender_(sender), session_(session), options_(options) {}

  // Gives each row its place in `routes()`, or kNowhere and a problem. Returns false if a table is new and
  // the lane does not have the turn.
  bool route(const Batch& batch, bool has_turn, std::vector<uint32_t>& route_of_row,
             std::vector<RowProblem>& problems);

  const std::vector<TablePlanner::Route>& routes() const { return routes_; }

  void forget();

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  const Column* column_of(const Batch& batch, const std::string& field, Column& scratch) const;
  std::optional<RowProblem> fault_in(size_t row, const TableName& name) const;

  TablePlanner& planner_;
  BulkSender& sender_;
  const Session& session_;
  const LoadOptions& options_;
  std::unordered_map<std::string, uint32_t, Hash, std::equal_to<>> known_;
  std::vector<TablePlanner::Route> routes_;
  std::vector<Column> scratch_;
  std::string joined_;
};

}  // namespace tablehaul::loading
