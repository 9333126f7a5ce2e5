#include "db/mssql/entra.h"

#include <azure/identity/azure_cli_credential.hpp>
#include <azure/identity/client_secret_credential.hpp>
#include <azure/identity/default_azure_credential.hpp>
#include <azure/identity/managed_identity_credential.hpp>

#include "base/error.h"
#include "base/system.h"
#include "base/url.h"

namespace tablehaul::mssql {
namespace {

namespace identity = Azure::Identity;

std::unique_ptr<Azure::Core::Credentials::TokenCredential> make_credential(const Settings& settings) {
  switch (settings.authentication) {
    case Authentication::entra_cli: return std::make_unique<identity::AzureCliCredential>();
    case Authentication::entra_managed_identity:
      return std::make_unique<identity::ManagedIdentityCredential>(settings.user);
    case Authentication::entra_service_principal: {
      const std::optional<std::string> tenant = environment("AZURE_TENANT_ID");
      if (!tenant) throw std::runtime_error("a service principal needs AZURE_TENANT_ID");
      return std::make_unique<identity::ClientSecretCredential>(*tenant, settings.user,
                                                                settings.password.value_or(""));
    }
    default: return std::make_unique<identity::DefaultAzureCredential>();
  }
}

std::string scope_for(const std::string& host) {
  for (const std::string cloud : {"database.usgovcloudapi.net", "database.chinacloudapi.cn"}) {
    if (host.ends_with("." + cloud)) return "https://" + cloud + "/.default";
  }
  return "https://database.windows.net/.default";
}

std::string fetch_token(const Settings& settings) {
  try {
    Azure::Core::Credentials::TokenRequestContext request;
    request.Scopes = {scope_for(settings.host)};
    return make_credential(settings)->GetToken(request, {}).Token;
  } catch (const std::exception& failure) {
    throw Error(Cause::login, "cannot get an Entra token: " + mask_secrets(failure.what()),
                "Sign in with `az login`, or set the AZURE_* variables of a service principal.");
  }
}

}  // namespace

extern "C" const EntraModule tablehaul_entra{.fetch_token = fetch_token};

}  // namespace tablehaul::mssql
