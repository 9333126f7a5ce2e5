#include "store/s3/sdk.h"

#include <aws/core/Aws.h>
#include <aws/core/Globals.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/http/HttpClientFactory.h>
#include <aws/core/http/curl/CurlHttpClient.h>
#include <aws/core/http/standard/StandardHttpRequest.h>

#include <dlfcn.h>

#include <mutex>

namespace tablehaul {
namespace {

namespace http = Aws::Http;

thread_local std::stop_token current_stop;
thread_local bool needs_new_connection = false;
thread_local bool is_starting_sdk = false;

class StoppableClient final : public http::CurlHttpClient {
 public:
  using CurlHttpClient::CurlHttpClient;

 protected:
  void OverrideOptionsOnConnectionHandle(CURL* handle) const override {
    const curl_xferinfo_callback on_progress = [](void*, auto...) {
      return current_stop.stop_requested() ? 1 : 0;
    };
    curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(handle, CURLOPT_FRESH_CONNECT, needs_new_connection ? 1L : 0L);
    curl_easy_setopt(handle, CURLOPT_UPLOAD_BUFFERSIZE, 512L * 1024);
  }
};

class StoppableClientFactory final : public http::HttpClientFactory {
 public:
  std::shared_ptr<http::HttpClient> CreateHttpClient(
      const Aws::Client::ClientConfiguration& configuration) const override {
    return std::make_shared<StoppableClient>(configuration);
  }

  std::shared_ptr<http::HttpRequest> CreateHttpRequest(const Aws::String& uri, http::HttpMethod method,
                                                       const Aws::IOStreamFactory& streams) const override {
    return CreateHttpRequest(http::URI(uri), method, streams);
  }

  std::shared_ptr<http::HttpRequest> CreateHttpRequest(const http::URI& uri, http::HttpMethod method,
                                                       const Aws::IOStreamFactory& streams) const override {
    auto request = std::make_shared<http::Standard::StandardHttpRequest>(uri, method);
    request->SetResponseStreamFactory(streams);
    return request;
  }

  void InitStaticState() override { http::CurlHttpClient::InitGlobalState(); }
  void CleanupStaticState() override { http::CurlHttpClient::CleanupGlobalState(); }
};

struct Sdk {
  Sdk() {
    options.httpOptions.httpClientFactory_create_fn = [] {
      return std::make_shared<StoppableClientFactory>();
    };
    options.ioOptions.tlsConnectionOptions_create_fn = [] { return nullptr; };  // see find_aws_credentials
    is_starting_sdk = true;
    Aws::InitAPI(options);
    is_starting_sdk = false;
  }
  ~Sdk() { Aws::ShutdownAPI(options); }

  Aws::SDKOptions options;
};

}  // namespace

// In front of s2n's own. When the SDK starts it, s2n parses every certificate of the host for a default
// configuration that the SDK never uses, which takes a third of a small copy. That one now trusts nobody.
extern "C" int s2n_config_load_system_certs(void* config) {
  static const auto load =
      reinterpret_cast<int (*)(void*)>(::dlsym(RTLD_NEXT, "s2n_config_load_system_certs"));
  return is_starting_sdk ? 0 : load(config);
}

std::shared_ptr<void> start_aws_sdk() {
  static std::mutex mutex;
  static std::weak_ptr<Sdk> running;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Sdk> sdk = running.lock();
  if (!sdk) running = sdk = std::make_shared<Sdk>();
  return sdk;
}

std::shared_ptr<Aws::Auth::AWSCredentialsProvider> find_aws_credentials() {
  // The chain's first link. Later ones need TLS of their own, and loading its certificates would take as long
  // as all the rest of a small copy.
  auto variables = std::make_shared<Aws::Auth::EnvironmentAWSCredentialsProvider>();
  if (!variables->GetAWSCredentials().IsEmpty()) return variables;
  static std::mutex mutex;
  if (const std::scoped_lock lock(mutex); Aws::GetDefaultTlsConnectionOptions() == nullptr) {
    namespace io = Aws::Crt::Io;
    io::TlsContextOptions options = io::TlsContextOptions::InitDefaultClient();
    const io::TlsContext context(options, io::TlsMode::CLIENT);
    Aws::SetDefaultTlsConnectionOptions(
        std::make_shared<io::TlsConnectionOptions>(context.NewConnectionOptions()));
  }
  return std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>();
}

RequestScope::RequestScope(const std::stop_token& stop, bool sees_every_attempt) {
  current_stop = stop;
  needs_new_connection = sees_every_attempt;
}

RequestScope::~RequestScope() { current_stop = {}; }

}  // namespace tablehaul
