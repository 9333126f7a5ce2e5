#include "cli/warehouses.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/url.h"
#include "cli/endpoints.h"
#include "store/azure/azure_address.h"
#include "warehouse/audience.h"

namespace tablehaul {
namespace {

using warehouse::Placement;
using warehouse::Target;

std::string last_name_in(std::string path) {
  if (path.ends_with('/')) path.pop_back();
  return path.substr(folder_of(path).size());
}

std::optional<Placement> placement_of(const Options& options, const Location& root) {
  const std::optional<AzureAddress> given = parse_azure_url(options.location);
  if (!options.location.empty() && !given && scheme_of(options.location) != "s3")
    throw Error(Cause::usage, "--location must be in Azure or S3", "Write it as abfss://container@account.dfs.core.windows.net/folder/.");
  std::string url = options.location.empty()   ? root.canonical_url()
                    : !given                   ? options.location
                    : given->host.empty()      ? locate(options.location, options).canonical_url()
                                               : fmt::format("https://{}/{}/{}", given->host, given->container, given->key);
  if (root.is_folder() && !url.ends_with('/')) url += '/';
  const auto take_name = [&] {
    std::string name = url.substr(0, url.find('/'));
    url.erase(0, name.size() + 1);
    return name;
  };
  const std::optional<std::string> scheme = scheme_of(url);
  if (!scheme || (scheme == "s3" && options.target != Target::polybase)) return std::nullopt;
  url.erase(0, scheme->size() + 3);
  Placement place{.cloud = scheme == "s3" ? Placement::Cloud::s3 : Placement::Cloud::azure};
  const std::string endpoint = options.s3.endpoint.substr(options.s3.endpoint.contains("://") ? options.s3.endpoint.find("://") + 3 : 0);
  place.host = scheme != "s3" ? take_name() : endpoint.empty() ? "s3.amazonaws.com" : endpoint.substr(0, endpoint.find('/'));
  place.container = take_name();
  place.path = url;
  return place;
}

void name_table(const Options& options, const std::string& usual, Placement& place) {
  std::vector<std::string> parts = options.load.into;
  if (parts.size() > 2) throw Error(Cause::usage, "with --for, --into is TABLE or SCHEMA.TABLE");
  if (parts.empty()) parts = {options.selection.table.empty() ? usual : options.selection.table.back()};
  if (parts.size() == 2) place.schema = parts.front();
  place.table = parts.back();
  constexpr std::string_view kPattern = "{table}";
  if (const size_t at = place.table.find(kPattern); at != std::string::npos) place.table.replace(at, kPattern.size(), usual);
}

}  // namespace

void check_warehouse_options(const Options& options) {
  if (!options.target && (!options.location.empty() || !options.schemas.empty()))
    throw Error(Cause::usage, fmt::format("{} goes with --for", options.location.empty() ? "--schemas" : "--location"));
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

std::shared_ptr<const Audience> audience_for(const Options& options, const Location& root, const std::string& folder, bool is_dataset) {
  Placement place = placement_of(options, root).value_or(Placement{.path = last_name_in(root.canonical_url()) + (root.is_folder() ? "/" : "")});
  place.path += folder;
  place.has_only_parts = is_dataset;
  name_table(options, table_in(root, folder), place);
  return warehouse::make_audience(options.target.value_or(Target()), std::move(place));
}

std::optional<std::string> note_on_location(const Options& options, const Location& root) {
  if (placement_of(options, root)) return std::nullopt;
  return fmt::format("{} cannot reach {}, so the script has ACCOUNT and CONTAINER to fill in; --location gives them",
                     product_of(options.target.value_or(Target())), root.url());
}

}  // namespace tablehaul
