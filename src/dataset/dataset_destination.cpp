#include "dataset/dataset_destination.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <future>
#include <mutex>
#include <set>

#include "base/error.h"
#include "base/system.h"
#include "dataset/audience.h"
#include "dataset/part_writer.h"

namespace tablehaul {
namespace {

constexpr std::string_view kPartPrefix = "part-";

bool is_part(std::string_view name) { return name.starts_with(kPartPrefix) && !name.contains('/'); }

class DatasetDestination final : public Destination {
 public:
  DatasetDestination(Location folder, OutputOptions options, std::optional<DatasetUnit> unit = std::nullopt)
      : folder_(std::move(folder)),
        options_(std::move(options)),
        unit_(std::move(unit)),
        run_(unit_ ? unit_->run : unique_id()) {
    if (options_.mode == Mode::upsert) {
      throw Error(Cause::usage, "a dataset has no key to upsert by", "Use --mode append or --mode replace.");
    }
    manifest_.dialect = options_.dialect;
    manifest_.codec = options_.compression.codec;
  }

  ~DatasetDestination() override {
    if ((!has_marker_ && !unit_) || may_be_committed_) return;
    try {
      remove(written_);
      if (has_marker_) remove({marker_name()});
    } catch (...) {  // NOLINT(bugprone-empty-catch): the marker stays, so the next run removes the parts
    }
  }

  std::string describe() const override { return folder_.url(); }

  void check(const std::stop_token& stop) override {
    if (unit_) {
      // The plan's maker has checked the rest.
      if (const auto old = options_.mode == Mode::append ? read_manifest(folder_, stop) : std::nullopt)
        manifest_.schema = old->schema;
      return;
    }
    const std::vector<ObjectInfo> objects = folder_.store->list(folder_.key, stop, Depth::any);
    const auto found = std::ranges::find(objects, key_of(kManifestName), &ObjectInfo::key);
    if (found != objects.end()) old_manifest_ = *found;
    if (old_manifest_ && options_.mode == Mode::create) {
      throw Error(Cause::conflict, folder_.url() + " already holds a dataset",
                  "Pass --mode replace to overwrite it, or --mode append to add to it.");
    }
    if (old_manifest_ && options_.mode == Mode::append) continue_from(*old_manifest_, stop);
    // Unless we wrote it, the script is the user's own.
    const bool has_script = std::ranges::contains(objects, key_of(kLoadScriptName), &ObjectInfo::key) ||
                            std::ranges::contains(objects, key_of(kFileListName), &ObjectInfo::key);
    has_old_script_ = has_script && old_manifest_ &&
                      folder_.store->read_whole(*old_manifest_, stop).contains("\"profile\": {");
    refuse_other_data(objects);
  }

  void begin(const std::stop_token& stop) override {
    if (unit_) return;
    has_marker_ = true;
    folder_.store->write_whole(key_of(marker_name()), "", {}, stop);
  }

  std::unique_ptr<Writer> open(const Unit& unit, const Schema& schema, Tally& tally,
                               const std::stop_token& stop) override {
    const std::scoped_lock lock(mutex_);
    losses_ = &tally.losses;
    const auto make_writer = [&](const Schema& written) {
      add_schema(written);
      return make_part_writer(options_, written,
                              std::make_unique<UnitParts>(*this, unit_ ? unit_->index : unit.index), tally,
                              stop);
    };
    if (!options_.audience) return make_writer(schema);
    options_.audience->choose_split(tally.estimated_rows, schema.size(), options_);
    return options_.audience->watch(make_writer, schema, options_.dialect, manifest_.profile, tally.losses);
  }

  void commit(const Plan& plan) override {
    manifest_.consistency = manifest_.parts.empty() ? plan.consistency : "appended";
    if (manifest_.plan != run_) std::ranges::sort(new_parts_, {}, &Part::path);
    manifest_.parts.insert(manifest_.parts.end(), new_parts_.begin(), new_parts_.end());
    for (size_t loss = 0; losses_ != nullptr && loss < kLossNames.size(); ++loss) {
      manifest_.losses.at(loss) += losses_->count(static_cast<Loss>(loss));
    }
    if (unit_) {
      may_be_committed_ = true;
      may_be_committed_ = unit_->hand_over(manifest_);
      return;
    }
    // Listed before the commit: whatever appears after it belongs to a run that builds on this one.
    const Leftovers leftovers = find_leftovers(folder_.store->list(folder_.key, {}, Depth::one));
    if (has_old_script_) remove({std::string(kLoadScriptName), std::string(kFileListName)});
    publish_manifest();
    clear_up(leftovers);
  }

  void tidy(Manifest manifest) {
    manifest_ = std::move(manifest);
    run_ = manifest_.plan;
    clear_up(find_leftovers(folder_.store->list(folder_.key, {}, Depth::one)));
  }

  void commit_units(const Manifest& whole, std::span<const Manifest> units) {
    run_ = whole.plan;
    check({});
    if (manifest_.plan == run_) return;  // another process has just appended them
    manifest_.plan = run_;
    if (!whole.watermark.empty()) manifest_.watermark = whole.watermark;
    for (const Manifest& unit : units) {
      add_schema(unit.schema);
      std::ranges::copy_if(unit.parts, std::back_inserter(new_parts_),
                           [](const Part& part) { return part.rows > 0; });
      std::ranges::transform(manifest_.losses, unit.losses, manifest_.losses.begin(), std::plus());
      if (manifest_.profile && unit.profile) manifest_.profile->merge(*unit.profile);
      if (!manifest_.profile) manifest_.profile = unit.profile;
    }
    if (manifest_.parts.empty() && new_parts_.empty()) new_parts_ = units.front().parts;
    if (options_.audience) options_.audience->check_file_count(manifest_.parts.size() + new_parts_.size());
    commit({.consistency = whole.consistency});
  }

 private:
  // Names one unit's parts, and commits a few at a time while the next is written.
  class UnitParts final : public PartTarget {
   public:
    UnitParts(DatasetDestination& dataset, size_t unit) : dataset_(dataset), unit_(unit) {}

    std::unique_ptr<Upload> begin_part(Part& part, const std::stop_token& stop) override {
      const OutputOptions& options = dataset_.options_;
      part.path =
          fmt::format("{}{}-{:05}-{}{:06}{}{}", kPartPrefix, dataset_.run_, unit_, dataset_.attempt_,
                      count_++, options.dialect.extension(),
                      options.dialect.format == "parquet" ? "" : extension_of(options.compression.codec));
      {
        const std::scoped_lock lock(dataset_.mutex_);
        dataset_.written_.push_back(part.path);
        if (options.audience)
          options.audience->check_file_count(dataset_.manifest_.parts.size() + dataset_.written_.size());
      }
      return dataset_.folder_.store->upload(dataset_.key_of(part.path), {}, stop);
    }

    void end_part(std::unique_ptr<Upload> upload, const Part& part) override {
      committing_.push_back(std::async(std::launch::async, [owned = std::move(upload)] { owned->commit(); }));
      wait_until_at_most(8);
      const std::scoped_lock lock(dataset_.mutex_);
      dataset_.new_parts_.push_back(part);
    }

    void finish() override { wait_until_at_most(0); }

   private:
    void wait_until_at_most(size_t count) {
      const auto oldest_is_done = [&] {
        return committing_.front().wait_for(std::chrono::seconds(0)) == std::future_status::ready;
      };
      for (; !committing_.empty() && (committing_.size() > count || oldest_is_done());
           committing_.pop_front()) {
        committing_.front().get();
      }
    }

    DatasetDestination& dataset_;
    size_t unit_;
    size_t count_ = 0;
    std::deque<std::future<void>> committing_;
  };

  struct Leftovers {
    std::vector<std::string> parts;
    std::vector<std::string> markers;
  };

  std::string key_of(std::string_view name) const { return folder_.key + std::string(name); }
  std::string name_of(const ObjectInfo& object) const { return object.key.substr(folder_.key.size()); }
  std::string marker_name() const { return std::string(kMarkerPrefix) + run_; }

  void add_schema(const Schema& schema) {
    if (manifest_.schema.empty()) manifest_.schema = schema;
    // In a native file, NOT NULL changes the layout.
    if (!same_columns(manifest_.schema, schema) ||
        (options_.dialect.is_native() &&
         !std::ranges::equal(manifest_.schema, schema, {}, &Field::nullable, &Field::nullable))) {
      throw Error(Cause::conflict, "the source's columns differ from those of " + folder_.url(),
                  "Select the same names and types in the same order, or pass --mode replace.");
    }
    for (size_t index = 0; index < schema.size(); ++index)
      manifest_.schema[index].nullable |= schema[index].nullable;
  }

  std::set<std::string> listed_parts() const {
    std::set<std::string> names;
    for (const Part& part : manifest_.parts) names.insert(part.path);
    return names;
  }

  void continue_from(const ObjectInfo& object, const std::stop_token& stop) {
    manifest_ =
        Manifest::from_json(folder_.store->read_whole(object, stop), folder_.store->url_of(object.key));
    if (manifest_.dialect != options_.dialect || manifest_.codec != options_.compression.codec) {
      throw Error(Cause::conflict, folder_.url() + " was written in another format or compression",
                  "Give the options that its _manifest.json shows, or pass --mode replace.");
    }
    if (!options_.audience) manifest_.profile.reset();
    if (options_.audience &&
        (!manifest_.profile || manifest_.profile->audience != options_.audience->name())) {
      throw Error(Cause::conflict,
                  fmt::format("{} was not written --for {}", folder_.url(), options_.audience->name()),
                  "Append without --for, and then run tablehaul sql, which checks every part.");
    }
  }

  // Files that are not ours would be loaded along with the dataset, and only parts may be replaced.
  void refuse_other_data(const std::vector<ObjectInfo>& objects) const {
    std::set<std::string> names;
    for (const ObjectInfo& object : objects) names.insert(name_of(object));
    const std::set<std::string> listed = listed_parts();
    for (const std::string& name : names) {
      if (is_hidden(name) || listed.contains(name)) continue;
      if (is_part(name)) {
        const std::string run = name.substr(kPartPrefix.size(), run_.size());
        if (options_.mode == Mode::replace || names.contains(std::string(kMarkerPrefix) + run)) continue;
      } else if (options_.mode == Mode::replace || old_manifest_) {
        continue;
      }
      throw Error(Cause::conflict,
                  fmt::format("{} already holds other data, such as {}", folder_.url(), name),
                  "Choose an empty folder, or pass --mode replace, which removes its part-* files and keeps "
                  "the rest.");
    }
  }

  Leftovers find_leftovers(const std::vector<ObjectInfo>& objects) const {
    std::set<std::string> missing = listed_parts();
    Leftovers leftovers;
    for (const ObjectInfo& object : objects) {
      std::string name = name_of(object);
      if (missing.erase(name) > 0) continue;
      if (is_part(name) || name.starts_with(kTemporaryPrefix)) {
        leftovers.parts.push_back(std::move(name));
      } else if (name.starts_with(kMarkerPrefix) ||
                 (name.starts_with(kPlanPrefix) && name.ends_with(".json") && manifest_.plan != run_)) {
        leftovers.markers.push_back(std::move(name));
      }
    }
    if (!missing.empty()) {
      throw Error(Cause::conflict, fmt::format("{} is gone", folder_.store->url_of(key_of(*missing.begin()))),
                  "Make sure that nothing else writes to the folder, then run it again with --mode replace.");
    }
    return leftovers;
  }

  // The markers go last, since a plan's marker says that this is still to do.
  void clear_up(const Leftovers& leftovers) const {
    try {
      remove(leftovers.parts);
    } catch (const Error& failure) {
      throw Error(failure.cause(),
                  fmt::format("the dataset is complete, but old files remain: {}", failure.what()),
                  "Remove the files that its manifest does not list before loading the folder.");
    }
    if (options_.audience) publish_script();
    try {
      remove(leftovers.markers);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a marker does no harm, and a failure now would
                              // invite a second append
    }
  }

  void publish_manifest() {
    const auto upload =
        folder_.store->upload(key_of(kManifestName), Precondition::as_seen(old_manifest_), {});
    upload->write(manifest_.to_json());
    try {
      upload->commit();
    } catch (const CommitInDoubt&) {
      may_be_committed_ = true;  // and then the manifest must find its parts
      throw;
    }
    may_be_committed_ = true;
  }

  // Only now, since it loads every part in the folder.
  void publish_script() const {
    try {
      if (const std::optional<std::string> list = options_.audience->file_list(manifest_))
        folder_.store->write_whole(key_of(kFileListName), *list, {}, {});
      folder_.store->write_whole(key_of(kLoadScriptName), options_.audience->load_script(manifest_), {}, {});
    } catch (const Error& failure) {
      throw Error(failure.cause(),
                  fmt::format("the dataset is complete, but lacks its script: {}", failure.what()),
                  "tablehaul sql prints the script. Do not append the rows again.");
    }
  }

  void remove(std::vector<std::string> names) const {
    for (std::string& name : names) name = key_of(name);
    folder_.store->remove(names);
  }

  Location folder_;
  OutputOptions options_;
  std::optional<DatasetUnit> unit_;
  std::string run_;
  std::string attempt_ = unit_ ? unique_id() + "-" : "";  // two workers on one unit must not share names
  std::optional<ObjectInfo> old_manifest_;
  bool has_old_script_ = false;
  bool has_marker_ = false;
  bool may_be_committed_ = false;

  std::mutex mutex_;  // guards the rest while units run
  Manifest manifest_;
  const Losses* losses_ = nullptr;
  std::vector<std::string> written_;
  std::vector<Part> new_parts_;
};

}  // namespace

std::unique_ptr<Destination> make_dataset_destination(Location folder, OutputOptions options) {
  return std::make_unique<DatasetDestination>(std::move(folder), std::move(options));
}

std::unique_ptr<Destination> make_dataset_unit(Location folder, OutputOptions options, DatasetUnit unit) {
  return std::make_unique<DatasetDestination>(std::move(folder), std::move(options), std::move(unit));
}

void commit_dataset(Location folder, OutputOptions options, const Manifest& whole,
                    std::span<const Manifest> units) {
  DatasetDestination(std::move(folder), std::move(options)).commit_units(whole, units);
}

void tidy_dataset(Location folder, OutputOptions options, Manifest manifest) {
  DatasetDestination(std::move(folder), std::move(options)).tidy(std::move(manifest));
}

std::optional<Manifest> read_manifest(const Location& folder, const std::stop_token& stop) {
  const Location file = folder / kManifestName;
  const std::optional<ObjectInfo> object = file.store->stat(file.key, stop);
  if (!object) return std::nullopt;
  return Manifest::from_json(file.store->read_whole(*object, stop), file.url());
}

}  // namespace tablehaul
