#include "cli/jobs/table_order.h"

#include "cli/endpoints/databases.h"
#include "db/load/table_pattern.h"

namespace tablehaul {
namespace {

using loading::TableName;
using loading::TablePattern;

// For each table, those that it refers to.
std::vector<std::vector<size_t>> parents_of(const std::vector<JobTable>& tables,
                                            const std::stop_token& stop) {
  std::map<std::string, std::multimap<std::string, std::pair<TableName, size_t>>>
      targets;  // by endpoint, and then by folded name
  for (size_t index = 0; index < tables.size(); ++index) {
    const Options& options = tables[index].options;
    if (tables[index].verb != "copy" || !is_database(options.endpoints[1]) ||
        !TablePattern(options.load.into).fields().empty())
      continue;
    const TableName name = TablePattern(options.load.into).name_for({});
    targets[options.endpoints[1]].insert({fold_case(name.table), {name, index}});
  }
  std::vector<std::vector<size_t>> parents(tables.size());
  for (const auto& [endpoint, named] : targets) {
    const std::optional<Catalog> catalog =
        known_catalog(connector_of_destination(tables[named.begin()->second.second].options, stop), stop);
    if (!catalog) continue;
    const auto find = [&](const TableName& name) -> std::optional<size_t> {
      for (auto [target, end] = named.equal_range(fold_case(name.table)); target != end; ++target) {
        if (target->second.first.schema.empty() ||
            fold_case(target->second.first.schema) == fold_case(name.schema))
          return target->second.second;
      }
      return std::nullopt;
    };
    for (const auto& [from, to] : catalog->references()) {
      const std::optional<size_t> child = find(from);
      const std::optional<size_t> parent = find(to);
      if (child && parent) parents[*child].push_back(*parent);
    }
  }
  return parents;
}

}  // namespace

void order_by_foreign_keys(std::vector<JobTable>& tables, const std::stop_token& stop) {
  const std::vector<std::vector<size_t>> parents = parents_of(tables, stop);
  std::vector<JobTable> ordered;
  std::vector<bool> is_visited(tables.size());
  std::vector<std::optional<size_t>> positions(tables.size());
  const std::function<void(size_t)> place = [&](size_t index) {
    if (is_visited[index]) return;
    is_visited[index] = true;
    for (const size_t parent : parents[index]) {
      place(parent);
      if (const std::optional<size_t> position = positions[parent])
        tables[index].parents.push_back(*position);
    }
    positions[index] = ordered.size();
    ordered.push_back(std::move(tables[index]));
  };
  for (size_t index = 0; index < tables.size(); ++index) place(index);
  tables = std::move(ordered);
}

}  // namespace tablehaul
