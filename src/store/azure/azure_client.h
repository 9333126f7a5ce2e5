#pragma once

#include <azure/storage/blobs/blob_container_client.hpp>
#include <azure/storage/common/storage_exception.hpp>

#include "store/azure/azure_address.h"
#include "store/retries.h"

namespace tablehaul {

// The Azure SDK's client for one container, with our credentials, retries and errors.
class AzureClient {
 public:
  using Context = Azure::Core::Context;

  AzureClient(const AzureAddress& address, const Patience& patience);

  const Azure::Storage::Blobs::BlobContainerClient& container() const { return container_; }
  std::string url_of(std::string_view key) const { return address_.prefix + std::string(key); }
  // https://account.blob.core.windows.net/container/, even if requests go to an emulator or a private
  // address.
  const std::string& public_url() const { return public_url_; }
  bool is_emulated() const { return !container_.GetUrl().contains(".blob.core."); }
  std::string_view login() const { return login_; }

  // Calls `request(context)`, again with back-off while that may help. `action` reads like "write
  // az://c/key". `is_in_doubt` is set if a failed attempt may have had its effect.
  void send(const std::string& action, const std::stop_token& stop,
            const std::function<void(const Context&)>& request, bool* is_in_doubt = nullptr);

 private:
  Azure::Storage::Blobs::BlobContainerClient connect();

  AzureAddress address_;
  std::chrono::seconds silence_;
  Retries retries_;
  std::string public_url_;
  std::string_view login_;
  Azure::Storage::Blobs::BlobContainerClient container_;
};

}  // namespace tablehaul
