#include "cli/endpoints/warehouses.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/url.h"
#include "cli/endpoints/stores.h"
#include "job/table_name.h"
#include "store/azure/azure_address.h"
#include "warehouse/audience.h"

namespace tablehaul {
namespace {

using warehouse::Placement;
using warehouse::Target;

std::optional<Placement> placement_of(const Options& options, const Location& root) {
  const std::optional<AzureAddress> given = parse_azure_url(options.location);
  if (!options.location.empty() && !given && scheme_of(options.location) != "s3")
    throw Error(Cause::usage, "--location must be in Azure or S3",
                "Write it as abfss://container@account.dfs.core.windows.net/folder/.");
  std::string url = options.location.empty() ? root.canonical_url()
                    : !given || given->host.empty()
                        ? locate(options.location, options).canonical_url()
                        : fmt::format("https://{}/{}/{}", given->host, given->container, given->key);
  if (root.is_folder() && !url.ends_with('/')) url += '/';
  const auto take_name = [&] {
    std::string name = url.substr(0, url.find('/'));
    url.erase(0, name.size() + 1);
    return name;
  };
  const std::optional<std::string> scheme = scheme_of(url);
  const bool is_for_redshift = options.target == Target::redshift;
  if (!scheme || (scheme == "s3" ? !is_for_redshift && options.target != Target::polybase : is_for_redshift))
    return std::nullopt;
  url.erase(0, scheme->size() + 3);
  Placement place{.cloud = scheme == "s3" ? Placement::Cloud::s3 : Placement::Cloud::azure};
  const std::string endpoint = options.s3.endpoint.substr(
      options.s3.endpoint.contains("://") ? options.s3.endpoint.find("://") + 3 : 0);
  place.host = scheme != "s3"     ? take_name()
               : endpoint.empty() ? "s3.amazonaws.com"
                                  : endpoint.substr(0, endpoint.find('/'));
  place.container = take_name();
  place.path = url;
  return place;
}

void name_table(const Options& options, const std::string& usual, Placement& place) {
  std::vector<std::string> parts = options.load.into;
  if (parts.empty()) parts = {options.selection.table.empty() ? usual : options.selection.table.back()};
  const std::optional<loading::TableName> name = table_named(parts);
  if (!name) throw Error(Cause::usage, "with --for, --into is TABLE or SCHEMA.TABLE");
  place.schema = name->schema;
  place.table = name->table;
  constexpr std::string_view kPattern = "{table}";
  if (const size_t at = place.table.find(kPattern); at != std::string::npos)
    place.table.replace(at, kPattern.size(), usual);
}

}  // namespace

void check_warehouse_options(const Options& options) {
  if (const auto given = options.given.find(Goes::to_redshift);
      given != options.given.end() && options.target != Target::redshift)
    throw Error(Cause::usage, given->second + " is for Redshift", "Add --for redshift.");
  if (!options.stage.empty()) throw Error(Cause::usage, "--stage is for a redshift:// destination");
  if (!options.target && (!options.location.empty() || !options.schemas.empty()))
    throw Error(Cause::usage,
                fmt::format("{} goes with --for", options.location.empty() ? "--schemas" : "--location"));
}

std::string table_in(const Location& root, const std::string& folder) {
  if (folder.empty()) {
    const std::string name = last_name_in(root.canonical_url());
    return root.is_folder() ? name : name.substr(0, name.find('.'));
  }
  std::string name = folder.substr(0, folder.size() - 1);
  std::ranges::replace(name, '/', '_');
  return name;
}

Placement placement_for(const Options& options, const Location& root, const std::string& folder,
                        bool is_dataset) {
  Placement place =
      placement_of(options, root)
          .value_or(Placement{.container = options.target == Target::redshift ? "BUCKET" : "CONTAINER",
                              .path = last_name_in(root.canonical_url()) + (root.is_folder() ? "/" : "")});
  place.path += folder;
  place.has_only_parts = is_dataset;
  name_table(options, table_in(root, folder), place);
  return place;
}

std::shared_ptr<const Audience> audience_for(const Options& options, Placement place) {
  if (options.target == Target::redshift) return redshift::make_audience(std::move(place), options.redshift);
  return warehouse::make_audience(options.target.value_or(Target()), std::move(place));
}

std::optional<std::string> note_on_location(const Options& options, const Location& root) {
  if (placement_of(options, root)) return std::nullopt;
  return fmt::format("{} cannot reach {}, so the script has {} to fill in; --location gives the place",
                     product_of(options.target.value_or(Target())), root.url(),
                     options.target == Target::redshift ? "BUCKET" : "ACCOUNT and CONTAINER");
}

}  // namespace tablehaul
