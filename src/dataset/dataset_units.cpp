#include "dataset/dataset_units.h"

#include <algorithm>

#include "base/system.h"
#include "dataset/audience.h"
#include "dataset/run_parts.h"

namespace tablehaul {
namespace {

class UnitDestination final : public Destination {
 public:
  UnitDestination(Location folder, OutputOptions options, DatasetUnit unit)
      : folder_(std::move(folder)),
        unit_(std::move(unit)),
        appends_(options.mode == Mode::append),
        manifest_(Manifest::of(options)),
        // Two workers on one unit must not share names.
        parts_(folder_, std::move(options), unit_.run, /*attempt=*/unique_id() + "-", manifest_) {}

  ~UnitDestination() override {
    try {
      if (!may_be_recorded_) parts_.remove();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the plan's commit removes the parts
    }
  }

  std::string describe() const override { return folder_.url(); }

  // The plan's maker has checked the rest.
  void check(const std::stop_token& stop) override {
    if (const auto old = appends_ ? read_manifest(folder_, stop) : std::nullopt)
      manifest_.schema = old->schema;
  }

  void begin(const std::stop_token& /*stop*/) override {}

  std::unique_ptr<Writer> open(const Unit& /*unit*/, const Schema& schema, Tally& tally,
                               const std::stop_token& stop) override {
    return parts_.open(unit_.index, schema, tally, stop);
  }

  void commit(const Plan& plan) override {
    parts_.list(plan.consistency);
    may_be_recorded_ = true;  // if `hand_over` throws
    may_be_recorded_ = unit_.hand_over(manifest_);
  }

 private:
  Location folder_;
  DatasetUnit unit_;
  bool appends_;
  Manifest manifest_;
  RunParts parts_;
  bool may_be_recorded_ = false;
};

bool holds_commit_of(const Location& folder, DatasetFolder::Listing objects, const std::string& run) {
  const Location file = folder / kManifestName;
  const auto found = std::ranges::find(objects, file.key, &ObjectInfo::key);
  return found != objects.end() &&
         Manifest::from_json(file.store->read_whole(*found, {}), file.url()).plan == run;
}

}  // namespace

std::unique_ptr<Destination> make_dataset_unit(Location folder, OutputOptions options, DatasetUnit unit) {
  return std::make_unique<UnitDestination>(std::move(folder), std::move(options), std::move(unit));
}

void commit_units(const Location& folder, const OutputOptions& options, const Manifest& whole,
                  std::span<const Manifest> units) {
  const std::vector<ObjectInfo> objects = folder.store->list(folder.key, {}, Depth::any);
  if (holds_commit_of(folder, objects, whole.plan)) return;
  DatasetFolder dataset(folder, options, whole.plan);
  Manifest manifest = dataset.check(objects, {});
  // Every commit removes the markers. So without this one, the parts may be in the manifest already.
  if (!std::ranges::contains(objects, marker_of(folder, whole.plan), &ObjectInfo::key))
    throw Error(Cause::conflict, "another run has finished or restarted the copy to " + folder.url());
  manifest.plan = whole.plan;
  if (!whole.watermark.empty()) manifest.watermark = whole.watermark;
  std::vector<Part> parts;
  for (const Manifest& unit : units) {
    manifest.add_schema(unit.schema, folder.url());
    std::ranges::copy_if(unit.parts, std::back_inserter(parts),
                         [](const Part& part) { return part.rows > 0; });
    std::ranges::transform(manifest.losses, unit.losses, manifest.losses.begin(), std::plus());
    if (manifest.profile && unit.profile) manifest.profile->merge(*unit.profile);
    if (!manifest.profile) manifest.profile = unit.profile;
  }
  if (manifest.parts.empty() && parts.empty()) parts = units.front().parts;
  manifest.add_parts(parts, whole.consistency);
  if (options.audience) options.audience->check_file_count(manifest.parts.size());
  dataset.commit(manifest, objects);
}

void finish_or_undo_units(const Location& folder, const OutputOptions& options, const std::string& run,
                          DatasetFolder::Listing objects, const std::stop_token& stop) {
  const std::string marker = marker_of(folder, run);
  if (!std::ranges::contains(objects, marker, &ObjectInfo::key)) return;
  if (const std::optional<Manifest> manifest = read_manifest(folder, stop);
      manifest && manifest->plan == run) {
    // Listed again, since `objects` may be from before the last parts.
    DatasetFolder(folder, options, run).tidy(*manifest, folder.store->list(folder.key, {}, Depth::one));
    return;
  }
  std::vector<std::string> keys;
  for (const ObjectInfo& object : objects) {
    if (object.key.starts_with((folder / kPartPrefix).key + run)) keys.push_back(object.key);
  }
  folder.store->remove(keys);
  folder.store->remove(std::array{marker});
}

}  // namespace tablehaul
