#include "dataset/dataset_destination.h"

#include "base/system.h"
#include "dataset/dataset_folder.h"
#include "dataset/run_parts.h"

namespace tablehaul {
namespace {

class DatasetDestination final : public Destination {
 public:
  DatasetDestination(Location location, OutputOptions options)
      : location_(std::move(location)),
        manifest_(Manifest::of(options)),
        folder_(location_, options, run_),
        parts_(location_, std::move(options), run_, /*attempt=*/"", manifest_) {}

  ~DatasetDestination() override {
    if (!has_marker_ || folder_.may_be_committed()) return;
    try {
      parts_.remove();
      location_.store->remove(std::array{marker_of(location_, run_)});
    } catch (...) {  // NOLINT(bugprone-empty-catch): the marker stays, so the next run removes the parts
    }
  }

  std::string describe() const override { return location_.url(); }

  void check(const std::stop_token& stop) override {
    manifest_ = folder_.check(location_.store->list(location_.key, stop, Depth::any), stop);
  }

  void begin(const std::stop_token& stop) override {
    has_marker_ = true;
    location_.store->write_whole(marker_of(location_, run_), "", {}, stop);
  }

  std::unique_ptr<Writer> open(const Unit& unit, const Schema& schema, Tally& tally,
                               const std::stop_token& stop) override {
    return parts_.open(unit.index, schema, tally, stop);
  }

  void commit(const Plan& plan) override {
    parts_.list(plan.consistency);
    folder_.commit(manifest_, location_.store->list(location_.key, {}, Depth::one));
  }

 private:
  Location location_;
  std::string run_ = unique_id();
  Manifest manifest_;
  DatasetFolder folder_;
  RunParts parts_;
  bool has_marker_ = false;
};

}  // namespace

std::unique_ptr<Destination> make_dataset_destination(Location folder, OutputOptions options) {
  return std::make_unique<DatasetDestination>(std::move(folder), std::move(options));
}

}  // namespace tablehaul
