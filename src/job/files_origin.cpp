// Units are runs of whole files, of about the same size. They share one source, so that they agree on its
// columns.

#include <fmt/format.h>

#include "job/origin.h"
#include "table/value_hash.h"

namespace tablehaul {
namespace {

class SomeFiles final : public Source {
 public:
  SomeFiles(Source& all, Plan plan) : all_(all), plan_(std::move(plan)) {}

  std::string describe() const override { return all_.describe(); }
  Plan plan(const std::stop_token& /*stop*/) override { return plan_; }
  std::unique_ptr<Reader> open(const Unit& unit, const std::stop_token& stop) override {
    return all_.open(unit, stop);
  }

 private:
  Source& all_;
  Plan plan_;
};

class FilesOrigin final : public Origin {
 public:
  FilesOrigin(MakeSource make_source, Splitting splitting, uint64_t most_rejects, std::stop_token stop)
      : make_source_(std::move(make_source)),
        splitting_(std::move(splitting)),
        limit_(most_rejects, std::nullopt, nullptr),
        stop_(std::move(stop)) {
    if (!splitting_.column.empty() || !splitting_.watermark.empty())
      throw Error(Cause::usage,
                  "--split-by and --watermark are for a table in a database, and the source is not one");
  }

  void leave_text_to(const TypesWanted& wanted) override { wanted_ = wanted; }
  void find_watermark(TablePlan& /*plan*/) override {}

  std::optional<std::string> divide(TablePlan& plan) override {
    const std::vector<ObjectInfo>& files = planned().files;
    if (files.empty())
      return "its columns or types depend on all of its rows; --schema would settle those of delimited text";
    uint64_t total = 0;
    for (const ObjectInfo& file : files) total += file.size + 1;
    Division division{.consistency = plan_.consistency};
    for (uint64_t index = 0, taken = 0; index + 1 < files.size(); ++index) {
      taken += files[index].size + 1;
      if (taken < total / splitting_.units) continue;
      division.bounds.push_back(std::to_string(index + 1));
      taken = 0;
    }
    if (division.bounds.empty()) return "it is one file, or nearly";
    division.units = division.bounds.size() + 1;
    plan.division = std::move(division);
    return std::nullopt;
  }

  std::string state() override { return fingerprint_of(planned().files, /*with_sizes=*/true); }

  std::unique_ptr<Source> source_for(const TablePlan& plan, std::optional<size_t> unit, Rejects& rejects,
                                     Ties& /*ties*/) override {
    if (plan.division.units == 1) return make_source_(std::nullopt, rejects);
    const std::vector<std::string>& bounds = plan.division.bounds;
    const auto start_of = [&](size_t index) {
      const size_t count = plan_.files.size();
      return index == 0              ? 0
             : index > bounds.size() ? count
                                     : std::min<size_t>(parse_unsigned(bounds[index - 1]).value_or(0), count);
    };
    return std::make_unique<SomeFiles>(
        *all_, Plan{.units = {{.files = unit ? std::pair(start_of(*unit), start_of(*unit + 1))
                                             : std::pair<size_t, size_t>()}},
                    .consistency = plan_.consistency});
  }

 private:
  const Plan& planned() {
    if (all_) return plan_;
    std::unique_ptr<Source> all = make_source_(std::nullopt, limit_);
    if (wanted_) all->leave_text_to(wanted_);
    plan_ = all->plan(stop_);
    all_ = std::move(all);
    return plan_;
  }

  MakeSource make_source_;
  Splitting splitting_;
  Rejects limit_;
  std::stop_token stop_;
  TypesWanted wanted_;
  std::unique_ptr<Source> all_;
  Plan plan_;
};

}  // namespace

std::string fingerprint_of(std::span<const ObjectInfo> files, bool with_sizes) {
  std::string text;
  for (const ObjectInfo& file : files)
    text +=
        fmt::format("{:?} {}{},", file.key, with_sizes ? fmt::format("{} ", file.size) : "", file.version);
  return fingerprint(text);
}

std::unique_ptr<Origin> make_files_origin(MakeSource make_source, Splitting splitting, uint64_t most_rejects,
                                          std::stop_token stop) {
  return std::make_unique<FilesOrigin>(std::move(make_source), std::move(splitting), most_rejects,
                                       std::move(stop));
}

}  // namespace tablehaul
