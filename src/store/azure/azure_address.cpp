#include "store/azure/azure_address.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/url.h"

namespace tablehaul {
namespace {

// Takes the text up to `separator` off `text`, and the separator too.
std::string take_until(std::string& text, char separator) {
  const size_t end = std::min(text.find(separator), text.size());
  std::string taken = text.substr(0, end);
  text.erase(0, end + 1);
  return taken;
}

// Credentials go only to Azure's own clouds, whatever a URL names.
std::optional<std::string> blob_host(const std::string& host) {
  const size_t dot = host.find('.');
  const std::string account = host.substr(0, dot);
  if (account.empty() ||
      account.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") != std::string::npos)
    return std::nullopt;
  for (const std::string cloud : {".core.windows.net", ".core.usgovcloudapi.net", ".core.chinacloudapi.cn"}) {
    std::string blob = fmt::format("{}.blob{}", account, cloud);
    if (host == blob || host == fmt::format("{}.dfs{}", account, cloud)) return blob;
  }
  return std::nullopt;
}

}  // namespace

std::optional<AzureAddress> parse_azure_url(const std::string& url) {
  const std::string scheme = scheme_of(url).value_or("");
  const bool names_container_first =
      std::ranges::contains(std::array{"abfs", "abfss", "wasb", "wasbs"}, scheme);
  if (scheme != "az" && scheme != "https" && !names_container_first) return std::nullopt;
  AzureAddress address;
  std::string rest = url.substr(scheme.size() + 3);
  // Any other ? is part of a glob.
  if (const size_t query = rest.rfind('?');
      query != std::string::npos && ("&" + rest.substr(query + 1)).contains("&sig=")) {
    address.sas = rest.substr(query + 1);
    rest.resize(query);
  }
  std::string authority = take_until(rest, '/');
  address.prefix = scheme + "://" + authority + "/";
  if (scheme == "https") {
    address.container = take_until(rest, '/');
    address.prefix += address.container + "/";
    rest = percent_decode(rest);
  } else {
    address.container = names_container_first ? take_until(authority, '@') : std::exchange(authority, "");
  }
  const std::optional<std::string> host = blob_host(to_lower(authority));
  if (scheme == "https" && !host) return std::nullopt;
  const bool is_name =
      !address.container.empty() &&
      address.container.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-$") == std::string::npos;
  if (!is_name || (scheme != "az" && !host)) {
    throw Error(Cause::usage,
                "an Azure URL is az://container/key, abfss://container@account.dfs.core.windows.net/key or "
                "https://account.blob.core.windows.net/container/key",
                "A container's name has only small letters, digits and hyphens.");
  }
  address.host = host.value_or("");
  address.key = std::move(rest);
  return address;
}

}  // namespace tablehaul
