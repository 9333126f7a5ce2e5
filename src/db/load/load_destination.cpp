#include "db/load/load_destination.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/system.h"
#include "db/load/column_match.h"
#include "db/load/column_types.h"
#include "db/load/commit.h"
#include "db/load/load_encoder.h"
#include "db/load/table_writer.h"

namespace tablehaul::loading {
namespace {

class LoadWriter final : public Writer {
 public:
  LoadWriter(TablePlanner& planner, Session& session, const Connect& connect, const LoadOptions& options,
             Tally& tally, LoadReport& report, const std::stop_token& stop)
      : planner_(planner),
        session_(session),
        options_(options),
        tally_(tally),
        sender_(planner.tables(), session, connect, options, report.committed_rows, stop) {}

  std::unique_ptr<Encoder> make_encoder() override {
    return make_load_encoder(planner_, sender_, session_, options_, tally_);
  }
  void finish() override { sender_.finish(); }

 private:
  TablePlanner& planner_;
  Session& session_;
  const LoadOptions& options_;
  Tally& tally_;
  BulkSender sender_;
};

class LoadDestination final : public Destination {
 public:
  LoadDestination(const Load& load, LoadReport& report)
      : load_(load), options_(load.options), pattern_(options_.into), report_(report) {}

  // A stage that other connections filled was committed, so a rollback does not remove it.
  ~LoadDestination() override {
    session_.reset();
    try {
      if (may_have_left_tables_) drop_leftovers(*load_.connect({}), run_, report_);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the next run drops them
    }
  }

  std::string describe() const override { return load_.database; }

  void check(const std::stop_token& stop) override {
    report_ = {};
    stop_ = stop;
    session_ = load_.connect(stop);
    if (load_.is_dry) session_->write_to_script(report_.script);
    if (options_.connections > 1 && session_->traits().has_one_writer) {
      report_.notes.push_back(fmt::format("{} is loaded over one connection, so --parallel has no effect",
                                          session_->traits().product));
      options_.connections = 1;
    }
    if (is_routed()) return;
    TableName name = pattern_.name_for({});
    name.table = options_.fold(name.table);
    if (const std::optional<std::string> fault = session_->fault_in_name(name.table);
        fault || name.table.starts_with('#'))
      throw Error(
          Cause::usage,
          fmt::format("the table's name {}",
                      fault.value_or("makes it temporary, so its rows would be gone when the load ends")));
    only_table_ = session_->describe(name);
    TableLoad found{.original = only_table_};
    TableWriter(*session_, options_, found).check_mode();
  }

  TypesWanted types_wanted() const override {
    return [table = only_table_, &options = load_.options](const Schema& schema) {
      std::vector<std::optional<Type>> types(schema.size());
      const std::vector<size_t> loaded = loaded_fields_of(schema, options);
      Schema fields;
      for (const size_t index : loaded) fields.push_back(schema[index]);
      const std::vector<std::optional<size_t>> matches = match_columns(fields, table, options);
      for (size_t index = 0; index < matches.size(); ++index) {
        if (const std::optional<size_t> column = matches[index])
          types[loaded[index]] = table.columns[*column].type.type;
      }
      return types;
    };
  }

  void begin(const std::stop_token& stop) override {
    if (load_.connect_to_source) ask_source(stop);
    if (!load_.is_dry && load_.step != Load::Step::fill_stage)
      drop_leftovers(*session_, std::nullopt, report_);
    if (options_.connections == 1) {
      if (!is_for_one_external_table()) session_->begin(options_.mode);
    } else if (!load_.is_dry) {
      if (!session_->try_claim(run_))
        throw Error(Cause::server, "the server would not give this run a lock of its own",
                    "Load without --parallel.");
      may_have_left_tables_ = true;
    }
  }

  std::unique_ptr<Writer> open(const Unit& unit, const Schema& schema, Tally& tally,
                               const std::stop_token& stop) override {
    schema_ = schema;
    planner_ = std::make_unique<TablePlanner>(options_, source_, schema_, *session_, run_, report_);
    has_open_fields_ = unit.has_open_fields;
    check_names();
    if (!is_routed()) {
      planner_->add_route("", only_table_.name, [&](const TableName&) { return only_table_; });
      // Columns without a type wait for some values.
      if (only_table_.exists || !std::ranges::any_of(schema, is_untyped)) place_all_fields();
    }
    if (load_.step != Load::Step::whole) share_stage();
    return std::make_unique<LoadWriter>(*planner_, *session_, load_.connect, options_, tally, report_, stop);
  }

  void commit(const Plan& /*plan*/) override {
    session_->obey(stop_);
    if (!is_routed()) place_all_fields();
    note_unmatched_names();
    if (is_routed() && load_.is_dry)
      report_.notes.emplace_back("a dry run reads no records, so the tables that they name are not known");
    std::deque<TableLoad>& tables = planner_->tables();
    // A table that only rejected rows named is not touched.
    const auto is_loaded = [&](const TableLoad& table) { return table.rows > 0 || !is_routed(); };
    for (TableLoad& table : tables) {
      if (!is_loaded(table)) continue;
      TableWriter writer(*session_, options_, table);
      writer.prepare_landing();
      if (load_.is_dry)
        report_.script.push_back(session_->bulk_statement(writer.bulk_for(*table.layout, {})));
    }
    const bool publishes = load_.step == Load::Step::whole || load_.step == Load::Step::publish_stage;
    // External tables take no part in transactions: each is written by one statement.
    const bool is_external = !tables.empty() && tables.front().wanted.is_external;
    if (is_external && options_.connections == 1 && is_routed()) session_->commit();
    if (!is_external && options_.connections > 1) session_->begin(options_.mode);
    for (TableLoad& table : tables) {
      if (!is_loaded(table) || !publishes) continue;
      TableWriter(*session_, options_, table).publish(is_routed());
      report(table);
    }
    if (load_.before_commit) load_.before_commit(*session_);
    if (is_external) return;
    session_->check_references();
    for (TableLoad& table : tables) {
      if (is_loaded(table) && publishes) TableWriter(*session_, options_, table).advance_identities();
    }
    may_have_left_tables_ = !load_.is_dry;
    const bool has_session =
        commit_or_find_out(*session_, load_.connect, run_,
                           tables.empty() ? "" : tables.front().wanted.name.schema, report_, stop_);
    if (!has_session || load_.is_dry) return;
    drop_leftovers(*session_, run_, report_);
    may_have_left_tables_ = false;
  }

 private:
  bool is_routed() const { return !pattern_.fields().empty(); }

  // Synapse would refuse to create its stage inside a transaction.
  bool is_for_one_external_table() const {
    return !is_routed() && (only_table_.exists ? only_table_.is_external : options_.creates_external());
  }

  // Only the records that are loaded should add columns, which needs a look at each.
  bool waits_for_records() const { return has_open_fields_ && only_table_.exists && !load_.is_dry; }

  void share_stage() {
    TableLoad& table = planner_->tables().front();
    if (table.sent.empty() || std::ranges::any_of(table.uses, [](const ColumnUse& use) {
          return use.is_guess || use.is_sized_by_us;
        }))
      throw StageCannotBeShared(Cause::usage, "the new table's types depend on its rows");
    if (load_.step == Load::Step::make_stage) return;
    TableWriter(*session_, options_, table).adopt_stage();
    if (load_.step != Load::Step::publish_stage) return;
    table.rows = load_.staged_rows;
    const Rows count = session_->query("SELECT SUM(CAST(1 AS bigint)) FROM " +
                                       session_->quote(table.stage.value_or(TableName())));
    check_row_count(table.stage.value_or(TableName()), table.rows,
                    parse_unsigned(count.at(0).at(0)).value_or(0));
  }

  void note_unmatched_names() {
    const std::vector<std::string> names = planner_->all_field_names();
    const auto check = [&](std::string_view option, const std::string& name) {
      if (!names.empty() && !load_.is_dry && !find_name(names, name))
        report_.notes.push_back(fmt::format("{} names the field \"{}\", which no record had", option, name));
    };
    for (const std::string& field : options_.rules.ignored) check("--ignore-fields", field);
    for (const auto& [field, column] : options_.map) check("--map", field);
  }

  void ask_source(const std::stop_token& stop) {
    const std::unique_ptr<Session> source = load_.connect_to_source(stop);
    source_.is_same_product = source->traits().product == session_->traits().product;
    source_.is_same_database = source_.is_same_product && source->identity() == session_->identity();
    if (!load_.source_table || (!is_routed() && only_table_.exists && !options_.drifts)) return;
    if (TargetTable table = source->describe(*load_.source_table); table.exists)
      source_.table = std::move(table);
  }

  // A misspelt name must not pass unnoticed.
  void check_names() const {
    const auto check_field = [&](std::string_view option, const std::string& name) {
      if (planner_->position_of(name) || has_open_fields_) return;
      throw Error(Cause::usage,
                  fmt::format("{} names the field \"{}\", which the source does not have", option, name));
    };
    for (const std::string& field : pattern_.fields()) check_field("--into", field);
    for (const auto& [field, column] : options_.map) check_field("--map", field);
    for (const auto& [column, value] : options_.rules.substitutes.by_column) {
      if (!is_routed() && !find_name(only_table_.column_names(), column)) check_field("--substitute", column);
    }
  }

  void place_all_fields() {
    if (waits_for_records()) return;
    TableLoad& table = planner_->tables().front();
    std::vector<TablePlanner::Arrival> unplaced;
    for (size_t field = 0; field < schema_.size(); ++field) {
      const std::vector<bool>& known = table.layout->knows_field;
      if (field >= known.size() || !known[field])
        unplaced.push_back({.field = field, .values = nullptr, .row = 0});
    }
    if (!unplaced.empty()) planner_->place_fields(table, unplaced);
  }

  void report(const TableLoad& table) {
    std::vector<std::string> columns;
    for (const TargetColumn& column : table.wanted.columns)
      columns.push_back(column.name + " " + column.type.declaration);
    report_.tables.push_back(
        {.name = table.wanted.name.shown(),
         .rows = table.rows,
         .created_as = table.wanted.exists ? "" : fmt::to_string(fmt::join(columns, ", "))});
  }

  const Load& load_;
  LoadOptions options_;
  TablePattern pattern_;
  LoadReport& report_;
  std::string run_ = unique_id();
  std::stop_token stop_;
  std::unique_ptr<Session> session_;
  TargetTable only_table_;  // unless tables are routed
  SourceFacts source_;
  Schema schema_;
  std::unique_ptr<TablePlanner> planner_;
  bool has_open_fields_ = false;
  bool may_have_left_tables_ = false;
};

}  // namespace

std::unique_ptr<Destination> make_load_destination(const Load& load, LoadReport& report) {
  return std::make_unique<LoadDestination>(load, report);
}

}  // namespace tablehaul::loading
