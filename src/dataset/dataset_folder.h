#pragma once

// A folder of parts, which exists as a dataset once its manifest does.
//
//   1. _unfinished-RUN           says that parts named for RUN belong to no dataset yet
//   2. part-RUN-UNIT-NUMBER.*    names that no other run uses, so old data is never touched
//   3. _manifest.json            the commit, on condition that the manifest is as step 1 found it
//   4. remove every part that the new manifest does not list, then the markers
//
// A run that fails removes its own parts. After one that is killed, its marker lets the next run tell
// those parts from someone's data.

#include "dataset/manifest.h"

namespace tablehaul {

// The key of step 1.
std::string marker_of(const Location& folder, const std::string& run);

// One run's view of the folder, for steps 3 and 4. The caller lists the folder, so that one listing can serve
// several calls.
class DatasetFolder {
 public:
  using Listing = std::span<const ObjectInfo>;

  DatasetFolder(Location folder, OutputOptions options, std::string run)
      : folder_(std::move(folder)), options_(std::move(options)), run_(std::move(run)) {}

  // Refuses a folder that the mode does not allow, given its objects at any depth. Returns the manifest to
  // add to: the old one under Mode::append.
  Manifest check(Listing objects, const std::stop_token& stop);

  // After `check`. The folder must have been listed since the parts were written: whatever appears after that
  // is left alone, since it may belong to a run that builds on this one.
  void commit(const Manifest& manifest, Listing objects);

  // If so, the parts must stay, even though `commit` has failed.
  bool may_be_committed() const { return may_be_committed_; }

  // Step 4 alone, after a run that was killed before it got there.
  void tidy(const Manifest& manifest, Listing objects) const;

 private:
  struct Leftovers {
    std::vector<std::string> parts;
    std::vector<std::string> markers;
  };

  std::string key_of(std::string_view name) const { return folder_.key + std::string(name); }
  std::string name_of(const ObjectInfo& object) const { return object.key.substr(folder_.key.size()); }

  Manifest to_append_to(const ObjectInfo& object, const std::stop_token& stop) const;
  void refuse_other_data(const Manifest& manifest, Listing objects) const;
  Leftovers find_leftovers(const Manifest& manifest, Listing objects) const;
  void publish_manifest(const Manifest& manifest);
  void publish_script(const Manifest& manifest) const;
  void clear_up(const Manifest& manifest, const Leftovers& leftovers) const;

  Location folder_;
  OutputOptions options_;
  std::string run_;
  std::optional<ObjectInfo> old_manifest_;
  bool has_old_script_ = false;
  bool may_be_committed_ = false;
};

}  // namespace tablehaul
