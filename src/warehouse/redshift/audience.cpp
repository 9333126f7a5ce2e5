#include "warehouse/redshift/audience.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dataset/redshift_manifest.h"
#include "db/selection.h"
#include "warehouse/redshift/column_types.h"
#include "warehouse/redshift/value_fitter.h"
#include "warehouse/value_check.h"

namespace tablehaul::redshift {
namespace {

using warehouse::Placement;
using warehouse::Target;

constexpr uint64_t kMB = 1'000'000;
// A rough size of a packed value, to aim parts at a quarter of the most that Redshift recommends.
constexpr uint64_t kValuesInPart = 250 * kMB / 4;

std::string url_of(const Placement& place) { return fmt::format("s3://{}/{}", place.container, place.path); }

uint64_t divide_up(uint64_t dividend, uint64_t divisor) { return (dividend + divisor - 1) / divisor; }

class RedshiftAudience final : public Audience {
 public:
  RedshiftAudience(Placement place, Settings settings)
      : place_(std::move(place)), settings_(std::move(settings)) {}

  std::string_view name() const override { return name_of(Target::redshift); }

  void choose_split(uint64_t estimated_rows, size_t columns, OutputOptions& options) const override {
    if (options.split_rows || options.split_size) return;
    options.split_size = options.dialect.is_delimited() ? 64 * kMB : 256 * kMB;
    if (estimated_rows == 0 || !settings_.slices) return;
    const uint64_t rounds =
        divide_up(estimated_rows * std::max<size_t>(columns, 1), *settings_.slices * kValuesInPart);
    options.split_rows = divide_up(estimated_rows, rounds * *settings_.slices);
    options.split_size = 1'000 * kMB;
  }

  void check_file_count(size_t /*count*/) const override {}

  std::unique_ptr<Writer> watch(const MakeWriter& make_writer, const Schema& schema, const Dialect& dialect,
                                std::optional<TableProfile>& profile, Losses& losses) const override {
    copy_for(place_, settings_.copy, {.dialect = dialect});  // so that an illegal one stops the export now
    std::vector<Fitting> columns;
    for (const Field& field : schema) {
      const Type& type = columns.emplace_back(usual_fitting(field, dialect)).field.type;
      if (!place_.is_written && !dialect.is_delimited() && type != field.type &&
          (type.kind != field.type.kind || !has_seconds(type.kind))) {
        throw Error(Cause::value,
                    fmt::format("column \"{}\" is {}, which Redshift cannot load from Parquet", field.name,
                                name_of(field.type)),
                    "Write the files again, with tablehaul copy --for redshift.");
      }
    }
    const auto make_check = [&](const Schema& written) {
      return make_value_check(Target::redshift, make_writer(written), written, dialect, profile, losses);
    };
    return make_value_fitter(make_check, schema, std::move(columns), dialect, place_.is_written, losses);
  }

  std::string load_script(const Manifest& table) const override {
    const CopyStatement copy = copy_for(place_, settings_.copy, table);
    return fmt::format(
        "-- Written by tablehaul for Redshift.\n\nBEGIN;\n\nCREATE TABLE {0} (\n    {1}\n);\n\n{2};\n\n"
        "-- A division by zero here means that the table does not hold what was written.\n"
        "SELECT 1 / CASE WHEN COUNT(*) = {3} THEN 1 ELSE 0 END AS is_complete FROM {0};\n\nCOMMIT;\n",
        in_sql(copy.table), definition_of(table), copy.sql(), table.profile.value_or(TableProfile()).rows);
  }

  std::optional<std::string> file_list(const Manifest& table) const override {
    std::vector<ManifestEntry> entries;
    for (const Part& part : table.parts)
      entries.push_back({.url = url_of(place_) + part.path, .size = part.bytes});
    return write_redshift_manifest(entries);
  }

 private:
  Placement place_;
  Settings settings_;
};

}  // namespace

std::shared_ptr<const Audience> make_audience(Placement place, Settings settings) {
  check_table_name(Target::redshift, place.schema, place.table);
  const CopyOptions& options = settings.copy.options;
  for (const auto role : {CopyOptions::Role::dialect, CopyOptions::Role::compression}) {
    for (const std::string& keyword : options.keywords(role))
      throw Error(Cause::usage,
                  fmt::format("--copy-options cannot hold {}, since the files decide that", keyword),
                  "Change the files, with the --out-… options.");
  }
  if (options.skips_bad_rows())
    throw Error(Cause::usage, "a COPY of checked files must load every row, so it takes no MAXERROR",
                "Set bad records aside with tablehaul copy --max-rejects.");
  return std::make_shared<RedshiftAudience>(std::move(place), std::move(settings));
}

std::string definition_of(const Manifest& table) {
  const TableProfile profile = table.profile.value_or(TableProfile());
  std::vector<std::string> lines;
  for (const Field& field : table.schema) {
    const ColumnProfile& seen = profile.columns.at(lines.size());
    const bool is_nullable = field.nullable || seen.values < profile.rows;
    lines.push_back(fmt::format("{} {}{}", kDoubleQuotes.name(field.name), declaration_for(field, seen),
                                is_nullable ? "" : " NOT NULL"));
  }
  return fmt::to_string(fmt::join(lines, ",\n    "));
}

CopyStatement copy_for(const Placement& place, const CopySettings& settings, const Manifest& table) {
  const bool is_manifest = place.has_only_parts && place.has_file_list;
  CopyStatement copy{.table = {.schema = place.schema, .table = place.table},
                     .url = url_of(place) + std::string(is_manifest            ? kFileListName
                                                        : place.has_only_parts ? "part-"
                                                                               : ""),
                     .is_manifest = is_manifest,
                     .options = CopyOptions::for_files(table.dialect, table.codec)};
  copy.apply(settings);
  return copy;
}

}  // namespace tablehaul::redshift
