#include "warehouse/redshift/destination.h"

#include <fmt/format.h>

#include "dataset/dataset_destination.h"
#include "db/load/column_match.h"
#include "warehouse/redshift/column_types.h"
#include "warehouse/redshift/table_load.h"
#include "warehouse/redshift/value_fitter.h"

namespace tablehaul::redshift {
namespace {

constexpr Oid kChar = 1042;
constexpr Oid kVarbyte = 6551;

Fitting fitting_for(const postgres::ColumnInfo& column, const Field& source, const Dialect& dialect) {
  Field field = column.field;
  if (column.type == kVarbyte) field.type = {.kind = Kind::binary};
  // Redshift's own types, such as SUPER and GEOMETRY, take text that it alone can judge.
  if (field.type.kind == Kind::number) field.type = is_number(source.type.kind) ? source.type : Type{};
  field.basis = Basis::stored;
  Fitting fitting = usual_fitting(field, dialect);
  if (field.type.kind == Kind::decimal) fitting.field.type = field.type;
  if (field.type.length > 0) fitting.most_bytes = field.type.length;
  fitting.is_ascii = column.type == kChar;
  return fitting;
}

// For a dry run.
class NoRows final : public Writer {
 public:
  std::unique_ptr<Encoder> make_encoder() override { return nullptr; }
  void finish() override {}
};

class RedshiftDestination final : public Destination {
 public:
  RedshiftDestination(const StagedLoad& load, loading::LoadReport& report)
      : load_(load),
        report_(report),
        dataset_(make_dataset_destination(load.stage, load.output)),
        table_load_{
            .copy = copy_for(load.place, load.copy,
                             {.dialect = load.output.dialect, .codec = load.output.compression.codec}),
            .mode = load.options.mode,
            .key = load.options.key} {}

  std::string describe() const override { return load_.server.describe(); }

  void check(const std::stop_token& stop) override {
    stop_ = stop;
    table_ = check_table(load_.server, table_load_, stop);
    dataset_->check(stop);
  }

  void begin(const std::stop_token& stop) override {
    if (!load_.is_dry) dataset_->begin(stop);
  }

  std::unique_ptr<Writer> open(const Unit& unit, const Schema& schema, Tally& tally,
                               const std::stop_token& stop) override {
    const std::vector<Fitting> columns = table_ ? existing_columns(schema, *table_) : new_columns(schema);
    schema_.clear();
    table_load_.copy.columns.clear();
    for (const Fitting& column : columns)
      table_load_.copy.columns.push_back(schema_.emplace_back(column.field).name);
    for (std::string& name : table_load_.key) {
      const std::optional<size_t> found = find_name(table_load_.copy.columns, name);
      if (!found) throw Error(Cause::usage, fmt::format("the source has no column \"{}\" for --key", name));
      name = table_load_.copy.columns[*found];
    }
    rehearse_load(table_load_, table_);  // so that what it refuses stops the export now
    if (load_.is_dry) return std::make_unique<NoRows>();
    // The dataset fits the values of a new table by itself.
    if (!table_) return dataset_->open(unit, schema_, tally, stop);
    return make_value_fitter([&](const Schema& fitted) { return dataset_->open(unit, fitted, tally, stop); },
                             schema, columns, load_.output.dialect,
                             /*can_change=*/true, tally.losses);
  }

  void commit(const Plan& plan) override {
    if (load_.is_dry) {
      table_load_.definition =
          definition_of({.schema = schema_,
                         .profile = TableProfile{.columns = std::vector<ColumnProfile>(schema_.size())}});
      report_.script = rehearse_load(table_load_, table_);
      return;
    }
    dataset_->commit(plan);
    const Manifest staged = staged_manifest();
    table_load_.definition = definition_of(staged);
    table_load_.rows = staged.profile.value_or(TableProfile()).rows;
    const Loaded loaded = load_or_keep_stage();
    std::string created_as = table_ ? "" : table_load_.definition;
    for (size_t at = 0; (at = created_as.find("\n   ", at)) != std::string::npos;) created_as.erase(at, 4);
    report_.tables.push_back(
        {.name = table_load_.copy.table.shown(), .rows = loaded.rows, .created_as = created_as});
    if (loaded.lost_connection)
      report_.notes.emplace_back(
          "the connection was lost during the commit, but the table's size confirms that it went through");
    try {
      remove_stage();
    } catch (const Error& failure) {
      // A failure now would invite a second append.
      report_.notes.push_back(
          fmt::format("the table is loaded, but {} is still there: {}", load_.stage.url(), failure.what()));
    }
  }

 private:
  std::vector<Fitting> new_columns(const Schema& schema) const {
    std::vector<Fitting> columns;
    for (const Field& field : schema)
      columns.emplace_back(field).field.name = loading::column_name_for(field.name, load_.options);
    return columns;
  }

  std::vector<Fitting> existing_columns(const Schema& schema, const ExistingTable& table) const {
    loading::TargetTable target{.name = {.schema = load_.place.schema, .table = load_.place.table},
                                .exists = true};
    for (const std::string& name : table.column_names()) target.columns.push_back({.name = name});
    std::vector<Fitting> columns;
    for (const std::optional<size_t> match : loading::match_columns(schema, target, load_.options)) {
      const Field& field = schema[columns.size()];
      if (!match) {
        throw Error(Cause::value,
                    fmt::format("{} has no column for the field \"{}\"", target.name.shown(), field.name),
                    "Add one, send the field elsewhere with --map, or leave it out with --ignore-fields.");
      }
      columns.push_back(fitting_for(table.columns[*match], field, load_.output.dialect));
    }
    return columns;
  }

  Manifest staged_manifest() const {
    std::optional<Manifest> manifest = read_manifest(load_.stage, stop_);
    if (!manifest) throw Error(Cause::conflict, (load_.stage / kManifestName).url() + " is gone");
    return *std::move(manifest);
  }

  // The export may have taken hours, and the fault be only in a role or a grant.
  Loaded load_or_keep_stage() const {
    try {
      return load_table(load_.server, table_load_, table_, stop_);
    } catch (const Error& failure) {
      throw Error(failure.cause(), failure.what(),
                  fmt::format("{}{}The export is kept in {}: copy from there, or remove it.",
                              failure.remedy(), failure.remedy().empty() ? "" : " ", load_.stage.url()),
                  failure.retry_may_help() ? Error::Retry::may_help : Error::Retry::never)
          .with_details(failure.details());
    }
  }

  void remove_stage() const {
    std::vector<std::string> keys;
    for (const ObjectInfo& object : load_.stage.store->list(load_.stage.key, {}, Depth::any))
      keys.push_back(object.key);
    load_.stage.store->remove(keys);
  }

  const StagedLoad& load_;
  loading::LoadReport& report_;
  std::unique_ptr<Destination> dataset_;
  TableLoad table_load_;
  std::optional<ExistingTable> table_;
  Schema schema_;
  std::stop_token stop_;
};

}  // namespace

std::unique_ptr<Destination> make_destination(const StagedLoad& load, loading::LoadReport& report) {
  return std::make_unique<RedshiftDestination>(load, report);
}

}  // namespace tablehaul::redshift
