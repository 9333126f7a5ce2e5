// Units are ranges of one column. The first and last are open, and NULL has one of its own, so every row is
// in exactly one.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "db/catalog.h"
#include "job/origin.h"
#include "job/table_name.h"
#include "table/value_hash.h"

namespace tablehaul {
namespace {

using loading::TargetColumn;

constexpr const char* kNoRows = "1 = 0";

class TableOrigin final : public Origin {
 public:
  TableOrigin(DatabaseOrigin given, std::stop_token stop)
      : given_(std::move(given)), stop_(std::move(stop)) {}

  void look_again() override { table_ = {}; }

  void find_watermark(TablePlan& plan) override {
    const Splitting& splitting = given_.splitting;
    if (splitting.watermark.empty()) return;
    if (const std::optional<std::string> why = obstacle())
      throw Error(Cause::usage, "--watermark cannot be used, since " + *why);
    const TargetColumn& column = column_named(splitting.watermark, "--watermark");
    if (column.type.type.kind >= Kind::string && !catalog().session().traits().has_one_writer)
      throw Error(Cause::usage,
                  fmt::format("\"{}\" is text, and a watermark is a number, a date, a time or a rowversion",
                              column.name));
    const std::string source = fingerprint(fmt::format("{} {} {:?} {}", given_.database, table_.name.shown(),
                                                       column.name, given_.selection.where));
    if (!plan.from.column.empty() && plan.from.source != source)
      throw Error(Cause::conflict,
                  "the destination's watermark is of another database, table, column or --where",
                  "Give the same again, or copy everything with --mode replace.");
    if (catalog().has_rows(narrowed(given_.selection, catalog().quote(column.name) + " IS NULL")))
      throw Error(
          Cause::value,
          fmt::format("some rows have NULL in \"{}\", so no watermark would ever reach them", column.name),
          "Fill the column, or leave those rows out with --where.");
    plan.to = plan.from;
    const std::optional<std::string> highest = highest_that_is_settled(plan, column);
    if (!highest) return;
    Selection top = narrowed(given_.selection, catalog().compare(column.name, "=", *highest));
    top.columns = {column.name};
    Rejects none;
    const std::optional<uint64_t> hash = hash_of_first_value(*given_.make_source(top, none), stop_);
    if (!hash)
      throw Error(Cause::conflict,
                  fmt::format("the row with the highest \"{}\" has just changed", column.name),
                  "Run it again.", Error::Retry::may_help);
    plan.to = {
        .column = column.name, .source = source, .value = *highest, .value_hash = *hash, .key = table_.key};
  }

  std::optional<std::string> divide(TablePlan& plan) override {
    const Splitting& splitting = given_.splitting;
    if (std::optional<std::string> why = obstacle()) {
      if (!splitting.column.empty()) throw Error(Cause::usage, "--split-by cannot be used, since " + *why);
      return why;
    }
    const std::string name = splitting.column.empty() ? catalog().natural_key(table_) : splitting.column;
    if (name.empty()) return "it has no key; --split-by names a column";
    const TargetColumn& column = column_named(name, "--split-by");
    const std::optional<Catalog::View> view =
        splitting.is_per_range ? Catalog::View{.consistency = "per-range", .outlives_run = true}
                               : catalog().share_view(table_, splitting.must_outlive_run);
    if (!view && !splitting.is_required) return "its connections could not share one view; see --consistency";
    if (!view) {
      throw Error(Cause::usage,
                  fmt::format("{} may change while it is read, and its ranges cannot share one view of it",
                              table_.name.shown()),
                  catalog().advice_on_views() +
                      "If nothing writes to it, or a row that moves between ranges may be missed or doubled, "
                      "pass --consistency per-range.");
    }
    std::vector<std::string> bounds =
        catalog().boundaries(selection_of(plan), table_, column, splitting.units);
    if (bounds.empty()) return "it has too few rows";
    snapshot_ = view->snapshot;
    const size_t units = bounds.size() + (column.nullable ? 2 : 1);
    plan.division = {.column = column.name,
                     .bounds = std::move(bounds),
                     .units = units,
                     .consistency = view->consistency,
                     .outlives_run = view->outlives_run};
    return std::nullopt;
  }

  std::string state() override {
    obstacle();
    std::string columns;
    for (const TargetColumn& column : table_.columns)
      columns += fmt::format("{:?} {} {},", column.name, column.type.declaration, column.nullable);
    return fingerprint(columns);
  }

  void release(bool keeps_view) override {
    if (keeps_view || !catalog_) return;
    catalog_->disconnect();
    is_connected_ = false;
    snapshot_.clear();
  }

  std::unique_ptr<Source> source_for(const TablePlan& plan, std::optional<size_t> unit, Rejects& rejects,
                                     Ties& ties) override {
    if (!unit) return given_.make_source(narrowed(given_.selection, kNoRows), rejects);
    if (plan.division.units == 1 && given_.splitting.watermark.empty())
      return given_.make_source(std::nullopt, rejects);
    std::call_once(has_dialect_, [&] {
      if (catalog_) return;
      catalog();
      release(/*keeps_view=*/false);
    });
    Selection selection = narrowed(selection_of(plan), range_of(plan.division, *unit));
    selection.snapshot = snapshot_;
    std::unique_ptr<Source> source = given_.make_source(selection, rejects);
    return plan.to.column.empty()
               ? std::move(source)
               : without_copied_ties(std::move(source), plan, given_.may_repeat_rows, ties);
  }

 private:
  Catalog& catalog() {
    if (!is_connected_) catalog_ = std::make_unique<Catalog>(given_.connect(stop_));
    is_connected_ = true;
    return *catalog_;
  }

  std::optional<std::string> highest_that_is_settled(const TablePlan& plan, const TargetColumn& column) {
    const Selection rest = narrowed(given_.selection, since(plan));
    std::optional<std::string> highest = catalog().highest(rest, column);
    if (!highest && is_number(column.type.type.kind) && catalog().has_rows(given_.selection))
      throw Error(Cause::conflict,
                  fmt::format("every \"{}\" is below the watermark, so the numbering may have begun again",
                              column.name),
                  "If so, copy everything with --mode replace. If the last rows were deleted, run it when "
                  "there are new ones.");
    const std::string settled = catalog().is_settled(column);
    if (!highest || settled.empty() ||
        catalog().has_rows(narrowed(narrowed(rest, settled), catalog().compare(column.name, "=", *highest))))
      return highest;
    given_.note(
        "the newest rows are left for the next copy, since an open transaction could still add earlier ones");
    return catalog().highest(narrowed(rest, settled), column);
  }

  // Also describes the table.
  std::optional<std::string> obstacle() {
    if (table_.exists) return std::nullopt;
    if (given_.selection.table.empty()) return "a --query is sent as it is";
    const std::optional<loading::TableName> name = table_named(given_.selection.table);
    if (!name) return "its name has a database; put that in the endpoint";
    if (!given_.connect || !catalog().is_known())
      return "only SQL Server, PostgreSQL and SQLite are read in ranges";
    table_ = catalog().session().describe(*name);
    if (!table_.exists)
      throw Error(Cause::missing, fmt::format("the table {} does not exist", table_.name.shown()),
                  "Check the name, its schema and the database.");
    return std::nullopt;
  }

  const TargetColumn& column_named(const std::string& name, std::string_view option) const {
    const std::optional<size_t> index = find_name(table_.column_names(), name);
    if (!index)
      throw Error(Cause::usage,
                  fmt::format("{}: {} has no column \"{}\"", option, table_.name.shown(), name));
    return table_.columns[*index];
  }

  std::string since(const TablePlan& plan) const {
    return plan.from.column.empty() ? "" : catalog_->compare(plan.from.column, ">=", plan.from.value);
  }

  Selection selection_of(const TablePlan& plan) const {
    if (given_.splitting.watermark.empty()) return given_.selection;
    // With no watermark to store, a row that has just arrived must wait for the next copy.
    return narrowed(
        narrowed(given_.selection, since(plan)),
        plan.to.column.empty() ? kNoRows : catalog_->compare(plan.to.column, "<=", plan.to.value));
  }

  std::string range_of(const Division& division, size_t unit) const {
    if (division.units == 1) return "";
    if (unit > division.bounds.size()) return catalog_->quote(division.column) + " IS NULL";
    std::vector<std::string> tests;
    if (unit > 0) tests.push_back(catalog_->compare(division.column, ">=", division.bounds[unit - 1]));
    if (unit < division.bounds.size())
      tests.push_back(catalog_->compare(division.column, "<", division.bounds[unit]));
    return fmt::to_string(fmt::join(tests, " AND "));
  }

  DatabaseOrigin given_;
  std::stop_token stop_;
  std::unique_ptr<Catalog> catalog_;
  bool is_connected_ = false;
  std::once_flag has_dialect_;
  loading::TargetTable table_;
  std::string snapshot_;
};

}  // namespace

std::unique_ptr<Origin> make_database_origin(DatabaseOrigin origin, std::stop_token stop) {
  return std::make_unique<TableOrigin>(std::move(origin), std::move(stop));
}

}  // namespace tablehaul
