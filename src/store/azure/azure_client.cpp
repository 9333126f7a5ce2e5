#include "store/azure/azure_client.h"

#include <fmt/format.h>

#include <azure/identity/default_azure_credential.hpp>
#include <ranges>

#include "base/system.h"
#include "base/url.h"
#include "store/azure/azure_transport.h"

namespace tablehaul {
namespace {

namespace blobs = Azure::Storage::Blobs;

struct Account {
  std::string name;
  std::string endpoint;
  std::string key;
  std::string sas;
};

Account in_connection_string(std::string_view text) {
  std::map<std::string, std::string> values{{"defaultendpointsprotocol", "https"},
                                            {"endpointsuffix", "core.windows.net"}};
  for (const auto piece : std::views::split(text, ';')) {
    const std::string_view setting(piece);
    if (const size_t equals = setting.find('='); equals != std::string_view::npos)
      values[to_lower(trim(setting.substr(0, equals)))] = trim(setting.substr(equals + 1));
  }
  Account account{.name = values["accountname"],
                  .endpoint = values["blobendpoint"],
                  .key = values["accountkey"],
                  .sas = values["sharedaccesssignature"]};
  if (account.name.empty() && account.endpoint.contains(".blob."))
    account.name =
        account.endpoint.substr(0, account.endpoint.find('.')).substr(account.endpoint.find("//") + 2);
  if (account.endpoint.empty() && !account.name.empty())
    account.endpoint = fmt::format("{}://{}.blob.{}", values["defaultendpointsprotocol"], account.name,
                                   values["endpointsuffix"]);
  if (account.endpoint.empty())
    throw Error(Cause::usage, "AZURE_STORAGE_CONNECTION_STRING has neither AccountName nor BlobEndpoint");
  return account;
}

Account in_environment() {
  if (const auto text = environment("AZURE_STORAGE_CONNECTION_STRING")) return in_connection_string(*text);
  const auto either = [](const char* name, const char* other) {
    return environment(name).or_else([&] { return environment(other); }).value_or("");
  };
  return {.name = either("AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME"),
          .endpoint = environment("AZURE_STORAGE_SERVICE_ENDPOINT").value_or(""),
          .key = either("AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCOUNT_KEY"),
          .sas = environment("AZURE_STORAGE_SAS_TOKEN").value_or("")};
}

// The portal gives an endpoint and its SAS as one URL. The endpoint goes into messages and scripts.
Account with_plain_endpoint(Account account) {
  if (const size_t query = account.endpoint.find('?'); query != std::string::npos) {
    if (account.sas.empty()) account.sas = account.endpoint.substr(query + 1);
    account.endpoint.resize(query);
  }
  if ((account.name + account.endpoint).find_first_of("@= ") != std::string::npos)
    throw Error(Cause::usage, "the Azure account's name or endpoint holds more than that",
                "In a connection string, settings have ; between them.");
  return account;
}

Account account_for(const AzureAddress& address) {
  Account account = with_plain_endpoint(in_environment());
  // One account's secret is not sent to another.
  if (!address.host.empty() && !account.name.empty() && account.name != address.account()) account = {};
  if (!address.host.empty()) account.name = address.account();
  if (account.name.empty() && account.endpoint.empty()) {
    throw Error(Cause::usage, fmt::format("{} names no storage account", address.prefix),
                "Set AZURE_STORAGE_CONNECTION_STRING or AZURE_STORAGE_ACCOUNT, or write an abfss:// URL.");
  }
  if (account.endpoint.empty())
    account.endpoint =
        "https://" + (address.host.empty() ? account.name + ".blob.core.windows.net" : address.host);
  if (!account.endpoint.ends_with('/')) account.endpoint += '/';
  if (!address.sas.empty()) account.sas = address.sas;
  if (account.sas.starts_with('?')) account.sas.erase(0, 1);
  if (!address.sas.empty()) account.key.clear();
  return account;
}

blobs::BlobClientOptions client_options(std::chrono::seconds silence) {
  blobs::BlobClientOptions options;
  options.Transport.Transport = make_azure_transport(silence);
  options.Retry.MaxRetries = 0;
  options.Telemetry.ApplicationId = "tablehaul";
  return options;
}

Error explain(const Azure::Core::RequestFailedException& refusal, const std::string& action) {
  const auto status = static_cast<int>(refusal.StatusCode);
  const std::string& code = refusal.ErrorCode;
  if (status == 0) {
    const std::string reason = mask_secrets(refusal.what());
    const std::string message = fmt::format("cannot {}: {}", action, reason);
    if (reason.contains("SSL") && !reason.contains("connect error"))
      return {Cause::tls, message,
              "Check the endpoint's scheme. For a private authority, set SSL_CERT_FILE."};
    return {to_lower(reason).contains("resolve") ? Cause::dns : Cause::tcp, message,
            "Check the account's name, the network and any proxy.", Error::Retry::may_help};
  }
  const std::string message = fmt::format(
      "cannot {}: {}{}{} (HTTP {})", action, code, code.empty() ? "" : ": ",
      refusal.Message.empty() ? refusal.ReasonPhrase : refusal.Message.substr(0, refusal.Message.find('\n')),
      status);
  if (code == "ContainerNotFound")
    return {Cause::missing, message, "Check the container's name, or create it."};
  if (status == 404) return {Cause::missing, fmt::format("cannot {}: it does not exist", action)};
  if (status == 401 || code == "AuthenticationFailed")
    return {Cause::login, message, "Check the key, or that the SAS has not expired."};
  if (status == 403) {
    return {Cause::permission, message,
            "The credentials must be valid. A SAS needs read, list, create, write and delete; Entra needs "
            "the role Storage Blob Data Contributor."};
  }
  // Another writer's commit discards our blocks.
  if (status == 412 || status == 416 || code == "BlobAlreadyExists" || code == "InvalidBlockList")
    return {Cause::conflict, fmt::format("cannot {}: something else changed it meanwhile", action)};
  const bool is_passing = status == 408 || status == 429 || (status >= 500 && status != 501) ||
                          code == "Crc64Mismatch" || code == "Md5Mismatch";
  return {Cause::server, message, {}, is_passing ? Error::Retry::may_help : Error::Retry::never};
}

}  // namespace

AzureClient::AzureClient(const AzureAddress& address, const Patience& patience)
    : address_(address),
      silence_(patience.silence),
      retries_(patience.attempts.value_or(Retries::kUsualAttempts)),
      container_(connect()) {}

blobs::BlobContainerClient AzureClient::connect() {
  const Account account = account_for(address_);
  const std::string url = account.endpoint + address_.container;
  public_url_ = (account.endpoint.contains(".blob.core.")
                     ? url
                     : fmt::format("https://{}.blob.core.windows.net/{}", account.name, address_.container)) +
                "/";
  try {
    if (!account.key.empty()) {
      login_ = "the account's key";
      Azure::Core::Convert::Base64Decode(account.key);
      return blobs::BlobContainerClient(
          url, std::make_shared<Azure::Storage::StorageSharedKeyCredential>(account.name, account.key),
          client_options(silence_));
    }
    login_ = account.sas.empty() ? "the Entra token" : "the SAS";
    if (!account.sas.empty())
      return blobs::BlobContainerClient(url + "?" + account.sas, client_options(silence_));
    if (scheme_of(url) == "https")
      return blobs::BlobContainerClient(url, std::make_shared<Azure::Identity::DefaultAzureCredential>(),
                                        client_options(silence_));
  } catch (const std::exception&) {
    // Its words could hold the secret.
    throw Error(Cause::usage, fmt::format("the Azure endpoint or {} is not well formed", login_),
                "Copy it again from the portal, whole.");
  }
  throw Error(Cause::tls, "an Entra token is never sent unencrypted",
              "Use an https endpoint, a key or a SAS.");
}

void AzureClient::send(const std::string& action, const std::stop_token& stop,
                       const std::function<void(const Context&)>& request, bool* is_in_doubt) {
  for (int attempt = 1;; ++attempt) {
    Context context;
    const std::stop_callback cancel(stop, [&] { context.Cancel(); });
    Error failure(Cause::interrupted, "interrupted", {}, Error::Retry::may_help);
    try {
      request(context);
      retries_.note_answer();
      return;
    } catch (const Error&) {
      throw;
    } catch (const Azure::Core::OperationCancelledException&) {  // NOLINT(bugprone-empty-catch): `failure`
                                                                 // says so already
    } catch (const Azure::Core::Credentials::AuthenticationException& refusal) {
      throw_if_stopped(stop);
      throw Error(
          Cause::login,
          fmt::format("cannot {}: no Entra token can be had: {}", action, mask_secrets(refusal.what())),
          "Sign in with `az login`, or set AZURE_STORAGE_CONNECTION_STRING, AZURE_STORAGE_KEY or "
          "AZURE_STORAGE_SAS_TOKEN.");
    } catch (const Azure::Core::RequestFailedException& refusal) {
      failure = explain(refusal, action);
    } catch (const std::exception& broken) {
      failure =
          Error(Cause::protocol, fmt::format("cannot {}: the answer is broken: {}", action, broken.what()),
                {}, Error::Retry::may_help);
    }
    if (is_in_doubt != nullptr && failure.retry_may_help()) *is_in_doubt = true;
    throw_if_stopped(stop);
    retries_.wait_or_throw(failure, attempt, stop);
  }
}

}  // namespace tablehaul
