#include <algorithm>

#include "dataset/dataset_destination.h"
#include "dataset/dataset_units.h"
#include "job/landing.h"

namespace tablehaul {
namespace {

class DatasetLanding final : public Landing {
 public:
  DatasetLanding(Location folder, OutputOptions options, std::stop_token stop)
      : folder_(std::move(folder)),
        options_(std::move(options)),
        stop_(std::move(stop)),
        journal_(make_store_journal(folder_ / kPlanPrefix, stop_)) {}

  std::string describe() const override { return folder_.url(); }
  Journal& journal() override { return *journal_; }

  Watermark watermark() override {
    const std::string text = read_manifest(folder_, stop_).value_or(Manifest()).watermark;
    return text.empty() ? Watermark() : from_text<Watermark>(text, describe());
  }

  bool is_empty() override {
    return !std::ranges::any_of(read_manifest(folder_, stop_).value_or(Manifest()).parts, &Part::rows);
  }

  TypesWanted check(Mode mode, bool /*is_one_unit*/) override {
    // As with a table, one that has no rows is as good as none.
    if (mode != options_.mode && !is_empty()) options_.mode = mode;
    make_dataset_destination(folder_, options_)->check(stop_);
    return nullptr;
  }

  bool open(const TablePlan& plan, const Rehearse& /*rehearse*/) override {
    folder_.store->write_whole(marker_of(folder_, plan.id), "", {}, stop_);
    return journal_->create(kPlanRecord, to_text(plan));
  }

  // Any commit in the folder removes the marker, with the parts that it does not list.
  bool is_intact(const TablePlan& plan) override {
    return folder_.store->stat(marker_of(folder_, plan.id), stop_).has_value();
  }

  std::unique_ptr<Destination> unit(const TablePlan& plan, size_t index, const MemoryBudget& budget,
                                    std::function<UnitRecord()> record,
                                    std::optional<UnitRecord>& stored) override {
    OutputOptions options = options_;
    options.budget.total = budget.total;
    options.budget.threads = budget.threads;
    const auto hand_over = [this, &plan, &stored, index,
                            describe = std::move(record)](const Manifest& parts) {
      UnitRecord done = describe();
      done.manifest = parts.to_json();
      if (!journal_->create(record_name(plan, index), to_text(done))) return false;
      if (is_intact(plan)) {
        stored = std::move(done);
        return true;
      }
      // The plan has ended meanwhile, with these parts or without.
      const bool is_listed = std::ranges::contains(read_manifest(folder_, stop_).value_or(Manifest()).parts,
                                                   parts.parts.front().path, &Part::path);
      if (!is_listed && journal_->read(kPlanRecord) != to_text(plan))
        journal_->remove({record_name(plan, index)});
      return is_listed;
    };
    return make_dataset_unit(folder_, std::move(options),
                             {.run = plan.id, .index = index, .hand_over = hand_over});
  }

  bool is_committed(const TablePlan& plan) override {
    return read_manifest(folder_, stop_).value_or(Manifest()).plan == plan.id;
  }

  void commit(const TablePlan& plan, const std::vector<UnitRecord>& units,
              const Rehearse& /*rehearse*/) override {
    std::vector<Manifest> manifests;
    for (const UnitRecord& done : units) manifests.push_back(Manifest::from_json(done.manifest, describe()));
    commit_units(folder_, options_,
                 {.consistency = consistency_of(plan, units),
                  .plan = plan.id,
                  .watermark = plan.to.column.empty() ? "" : to_text(reached_by(plan, units))},
                 manifests);
  }

  void close(const TablePlan& plan) override {
    const std::vector<ObjectInfo> objects = folder_.store->list(folder_.key, {}, Depth::one);
    finish_or_undo_units(folder_, options_, plan.id, objects, stop_);
    std::vector<std::string> keys;
    for (const ObjectInfo& object : objects) {
      if (object.key.starts_with((folder_ / kPlanPrefix).key + record_prefix(plan)))
        keys.push_back(object.key);
    }
    folder_.store->remove(keys);
    if (journal_->read(kPlanRecord) == to_text(plan)) journal_->remove({kPlanRecord});
  }

 private:
  Location folder_;
  OutputOptions options_;
  std::stop_token stop_;
  std::unique_ptr<Journal> journal_;
};

}  // namespace

std::unique_ptr<Landing> make_dataset_landing(Location folder, OutputOptions options, std::stop_token stop) {
  return std::make_unique<DatasetLanding>(std::move(folder), std::move(options), std::move(stop));
}

}  // namespace tablehaul
