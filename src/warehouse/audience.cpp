#include "warehouse/audience.h"

#include <fmt/format.h>

#include "warehouse/value_check.h"

namespace tablehaul::warehouse {
namespace {

// A dedicated pool reads this many files at once at its smallest, and cannot split one that is compressed.
constexpr uint64_t kReaders = 60;
constexpr uint64_t kFewestRowsInPart = 100'000;
constexpr size_t kMostPolyBaseFiles = 30'000;

class TargetAudience final : public Audience {
 public:
  TargetAudience(Target target, Placement place) : target_(target), place_(std::move(place)) {}

  std::string_view name() const override { return name_of(target_); }

  void choose_split(uint64_t estimated_rows, size_t /*columns*/, OutputOptions& options) const override {
    if (options.split_rows || options.split_size) return;
    const bool is_text = options.dialect.is_delimited();
    // An estimate may be a little low, which should not give a last part of a few rows.
    if (is_text && estimated_rows > kFewestRowsInPart)
      options.split_rows = std::max(kFewestRowsInPart, estimated_rows / kReaders * 102 / 100);
    options.split_size = is_text && !options.split_rows ? 128'000'000 : 512'000'000;
  }

  void check_file_count(size_t count) const override {
    if (target_ != Target::polybase || count < kMostPolyBaseFiles) return;
    throw Error(Cause::value, "PolyBase may fail on a table of 30,000 files or more",
                "Write larger parts, with --split-size.");
  }

  std::unique_ptr<Writer> watch(const MakeWriter& make_writer, const Schema& schema, const Dialect& dialect,
                                std::optional<TableProfile>& profile, Losses& losses) const override {
    return make_value_check(target_, make_writer(schema), schema, dialect, profile, losses);
  }

  std::string load_script(const Manifest& table) const override {
    return warehouse::load_script(target_, place_, table);
  }

 private:
  Target target_;
  Placement place_;
};

class SurveyDestination final : public Destination {
 public:
  SurveyDestination(const Audience& audience, Manifest& table) : audience_(audience), table_(table) {}

  std::string describe() const override { return std::string(audience_.name()); }
  void check(const std::stop_token& /*stop*/) override {}
  void begin(const std::stop_token& /*stop*/) override { table_.profile.reset(); }
  void commit(const Plan& /*plan*/) override {}

  std::unique_ptr<Writer> open(const Unit& /*unit*/, const Schema& schema, Tally& tally,
                               const std::stop_token& /*stop*/) override {
    table_.schema = schema;
    // A dataset's manifest calls all text that came from an untyped file just that.
    for (Field& field : table_.schema) {
      if (field.source_type.empty()) field.basis = Basis::guessed;
    }
    return audience_.watch([](const Schema&) { return nullptr; }, table_.schema, table_.dialect,
                           table_.profile, tally.losses);
  }

 private:
  const Audience& audience_;
  Manifest& table_;
};

}  // namespace

std::shared_ptr<const Audience> make_audience(Target target, Placement place) {
  check_table_name(target, place.schema, place.table);
  // The external table's name is longer.
  check_table_name(target, place.schema, place.table + "_external");
  check_path(target, place.path, place.path.ends_with(".gz") ? Codec::gzip : Codec::none);
  return std::make_shared<TargetAudience>(target, std::move(place));
}

std::unique_ptr<Destination> make_survey_destination(const Audience& audience, Manifest& table) {
  return std::make_unique<SurveyDestination>(audience, table);
}

}  // namespace tablehaul::warehouse
