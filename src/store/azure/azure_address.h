#pragma once

#include <optional>
#include <string>

namespace tablehaul {

// What an Azure URL says.
struct AzureAddress {
  std::string prefix;  // what precedes the key, as it was typed
  std::string host;    // of the Blob service; empty for az://, which leaves it to the environment
  std::string container;
  std::string key;
  std::string sas;

  std::string account() const { return host.substr(0, host.find('.')); }
};

// az://container/key, abfs[s]:// or wasb[s]://container@host/key, or https://account.blob.…/container/key.
// Nothing for any other endpoint.
std::optional<AzureAddress> parse_azure_url(const std::string& url);

}  // namespace tablehaul
