#include "dataset/dataset_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "dataset/audience.h"

namespace tablehaul {
namespace {

bool is_part(std::string_view name) { return name.starts_with(kPartPrefix) && !name.contains('/'); }

std::set<std::string> parts_in(const Manifest& manifest) {
  std::set<std::string> names;
  for (const Part& part : manifest.parts) names.insert(part.path);
  return names;
}

}  // namespace

std::string marker_of(const Location& folder, const std::string& run) {
  return (folder / kMarkerPrefix).key + run;
}

Manifest DatasetFolder::check(Listing objects, const std::stop_token& stop) {
  const auto found = std::ranges::find(objects, key_of(kManifestName), &ObjectInfo::key);
  if (found != objects.end()) old_manifest_ = *found;
  if (old_manifest_ && options_.mode == Mode::create) {
    throw Error(Cause::conflict, folder_.url() + " already holds a dataset",
                "Pass --mode replace to overwrite it, or --mode append to add to it.");
  }
  Manifest manifest = old_manifest_ && options_.mode == Mode::append ? to_append_to(*old_manifest_, stop)
                                                                     : Manifest::of(options_);
  // Unless we wrote it, the script is the user's own.
  const bool has_script = std::ranges::contains(objects, key_of(kLoadScriptName), &ObjectInfo::key) ||
                          std::ranges::contains(objects, key_of(kFileListName), &ObjectInfo::key);
  has_old_script_ = has_script && old_manifest_ &&
                    folder_.store->read_whole(*old_manifest_, stop).contains("\"profile\": {");
  refuse_other_data(manifest, objects);
  return manifest;
}

void DatasetFolder::commit(const Manifest& manifest, Listing objects) {
  const Leftovers leftovers = find_leftovers(manifest, objects);
  if (has_old_script_) folder_.store->remove(std::array{key_of(kLoadScriptName), key_of(kFileListName)});
  publish_manifest(manifest);
  clear_up(manifest, leftovers);
}

void DatasetFolder::tidy(const Manifest& manifest, Listing objects) const {
  clear_up(manifest, find_leftovers(manifest, objects));
}

Manifest DatasetFolder::to_append_to(const ObjectInfo& object, const std::stop_token& stop) const {
  Manifest manifest =
      Manifest::from_json(folder_.store->read_whole(object, stop), folder_.store->url_of(object.key));
  if (manifest.dialect != options_.dialect || manifest.codec != options_.compression.codec) {
    throw Error(Cause::conflict, folder_.url() + " was written in another format or compression",
                "Give the options that its _manifest.json shows, or pass --mode replace.");
  }
  if (!options_.audience) manifest.profile.reset();
  if (options_.audience && (!manifest.profile || manifest.profile->audience != options_.audience->name())) {
    throw Error(Cause::conflict,
                fmt::format("{} was not written --for {}", folder_.url(), options_.audience->name()),
                "Append without --for, and then run tablehaul sql, which checks every part.");
  }
  return manifest;
}

// Files that are not ours would be loaded along with the dataset, and only parts may be replaced.
void DatasetFolder::refuse_other_data(const Manifest& manifest, Listing objects) const {
  std::set<std::string> names;
  for (const ObjectInfo& object : objects) names.insert(name_of(object));
  const std::set<std::string> listed = parts_in(manifest);
  for (const std::string& name : names) {
    if (is_hidden(name) || listed.contains(name)) continue;
    if (is_part(name)) {
      const std::string run = name.substr(kPartPrefix.size(), run_.size());
      if (options_.mode == Mode::replace || names.contains(std::string(kMarkerPrefix) + run)) continue;
    } else if (options_.mode == Mode::replace || old_manifest_) {
      continue;
    }
    throw Error(Cause::conflict, fmt::format("{} already holds other data, such as {}", folder_.url(), name),
                "Choose an empty folder, or pass --mode replace, which removes its part-* files and keeps "
                "the rest.");
  }
}

DatasetFolder::Leftovers DatasetFolder::find_leftovers(const Manifest& manifest, Listing objects) const {
  std::set<std::string> missing = parts_in(manifest);
  Leftovers leftovers;
  for (const ObjectInfo& object : objects) {
    const std::string name = name_of(object);
    if (name.contains('/') || missing.erase(name) > 0) continue;
    if (is_part(name) || name.starts_with(kTemporaryPrefix)) {
      leftovers.parts.push_back(object.key);
    } else if (name.starts_with(kMarkerPrefix) ||
               (name.starts_with(kPlanPrefix) && name.ends_with(".json") && manifest.plan != run_)) {
      leftovers.markers.push_back(object.key);
    }
  }
  if (!missing.empty()) {
    throw Error(Cause::conflict, fmt::format("{} is gone", folder_.store->url_of(key_of(*missing.begin()))),
                "Make sure that nothing else writes to the folder, then run it again with --mode replace.");
  }
  return leftovers;
}

// The markers go last, since a plan's marker says that this is still to do.
void DatasetFolder::clear_up(const Manifest& manifest, const Leftovers& leftovers) const {
  try {
    folder_.store->remove(leftovers.parts);
  } catch (const Error& failure) {
    throw Error(failure.cause(),
                fmt::format("the dataset is complete, but old files remain: {}", failure.what()),
                "Remove the files that its manifest does not list before loading the folder.");
  }
  if (options_.audience) publish_script(manifest);
  try {
    folder_.store->remove(leftovers.markers);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a marker does no harm, and a failure now would
                            // invite a second append
  }
}

void DatasetFolder::publish_manifest(const Manifest& manifest) {
  const auto upload = folder_.store->upload(key_of(kManifestName), Precondition::as_seen(old_manifest_), {});
  upload->write(manifest.to_json());
  try {
    upload->commit();
  } catch (const CommitInDoubt&) {
    may_be_committed_ = true;  // and then the manifest must find its parts
    throw;
  }
  may_be_committed_ = true;
}

// Only now, since it loads every part in the folder.
void DatasetFolder::publish_script(const Manifest& manifest) const {
  try {
    if (const std::optional<std::string> list = options_.audience->file_list(manifest))
      folder_.store->write_whole(key_of(kFileListName), *list, {}, {});
    folder_.store->write_whole(key_of(kLoadScriptName), options_.audience->load_script(manifest), {}, {});
  } catch (const Error& failure) {
    throw Error(failure.cause(),
                fmt::format("the dataset is complete, but lacks its script: {}", failure.what()),
                "tablehaul sql prints the script. Do not append the rows again.");
  }
}

}  // namespace tablehaul
