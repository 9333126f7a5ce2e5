#include "store/s3/s3_client.h"

#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/config/ConfigAndCredentialsCacheManager.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/system.h"
#include "base/text.h"
#include "base/url.h"
#include "net/tls.h"

namespace tablehaul {
namespace {

using Aws::S3::S3Error;

// The first of: what the user gave, the environment variables, and the profile's setting.
std::string setting(const std::string& given, std::initializer_list<const char*> variables,
                    const char* in_profile) {
  if (!given.empty()) return given;
  for (const char* name : variables) {
    if (auto value = environment(name)) return *std::move(value);
  }
  return Aws::Config::GetCachedConfigValue(Aws::Auth::GetConfigProfileName(), in_profile);
}

int status_of(const S3Error& error) { return static_cast<int>(error.GetResponseCode()); }

bool is_network_failure(const S3Error& error) {
  return error.GetErrorType() == Aws::S3::S3Errors::NETWORK_CONNECTION || status_of(error) <= 0;
}

bool is_named(const S3Error& error, std::initializer_list<std::string_view> names) {
  return std::ranges::contains(names, error.GetExceptionName());
}

// The SDK passes on libcurl's number only inside its message.
Cause network_cause(const S3Error& error) {
  const auto has_code = [&](std::initializer_list<int> codes) {
    return std::ranges::any_of(
        codes, [&](int code) { return error.GetMessage().contains(fmt::format("curlCode: {},", code)); });
  };
  if (has_code({5, 6})) return Cause::dns;
  return has_code({35, 58, 60, 77}) ? Cause::tls : Cause::tcp;
}

Error changed_meanwhile(const std::string& action) {
  return {Cause::conflict, fmt::format("cannot {}: something else changed it meanwhile", action)};
}

Error explain(const S3Error& error, const std::string& action) {
  const std::string& name = error.GetExceptionName();
  std::string reason = error.GetMessage();
  const std::string preamble = fmt::format("Unable to parse ExceptionName: {} Message: ", name);  // the SDK's
  if (reason.starts_with(preamble)) reason.erase(0, preamble.size());
  // libcurl quotes a proxy that it cannot parse, password and all.
  if (is_network_failure(error) && reason.contains('@'))
    reason.resize(std::min(reason.find('\''), reason.find('@')));
  const std::string message =
      fmt::format("cannot {}: {}{}{}", action, name, name.empty() ? "" : ": ", reason);
  const int status = status_of(error);
  if (is_network_failure(error)) {
    if (network_cause(error) == Cause::tls) {
      return {Cause::tls, message,
              "Check the endpoint's scheme. For a private authority, set AWS_CA_BUNDLE."};
    }
    return {network_cause(error), message, "Check the endpoint, the network and any proxy.",
            Error::Retry::may_help};
  }
  if (is_named(error, {"NoSuchBucket"}))
    return {Cause::missing, message, "Check the bucket's name, or create it."};
  if (is_named(error, {"InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken"})) {
    return {Cause::login, message, "Check the AWS credentials."};
  }
  // The SDK has now learnt the store's time, and signs by that.
  if (is_named(error, {"RequestTimeTooSkewed"}))
    return {Cause::login, message, "Set this machine's clock.", Error::Retry::may_help};
  if (status == 401 || status == 403) {
    return {
        Cause::permission, fmt::format("{} (HTTP {})", message, status),
        "The AWS credentials must be valid, and allow s3:ListBucket, GetObject, PutObject, DeleteObject and "
        "AbortMultipartUpload there."};
  }
  if (status == 412) return changed_meanwhile(action);
  const bool is_passing = error.ShouldRetry() || status == 408 || status == 429 ||
                          (status >= 500 && status != 501) ||
                          is_named(error, {"BadDigest", "XAmzContentChecksumMismatch",
                                           "XAmzContentSHA256Mismatch", "ConditionalRequestConflict"});
  return {Cause::server,
          fmt::format("{} (HTTP {})", message, status),
          {},
          is_passing ? Error::Retry::may_help : Error::Retry::never};
}

}  // namespace

S3Client::S3Client(std::string bucket, S3Options options)
    : sdk_(start_aws_sdk()),
      bucket_(std::move(bucket)),
      options_(std::move(options)),
      retries_(options_.patience.attempts.value_or(
          parse_unsigned(setting({}, {"AWS_MAX_ATTEMPTS"}, "max_attempts"))
              .value_or(Retries::kUsualAttempts))),
      // The bucket tells us its region, so the SDK need not ask a metadata service for one.
      configuration_(Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true}) {
  const std::string region = setting(options_.region, {"AWS_REGION", "AWS_DEFAULT_REGION"}, "region");
  configuration_.region = region.empty() ? "us-east-1" : region;
  std::string endpoint =
      setting(options_.endpoint, {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, "endpoint_url");
  if (endpoint.find_first_of("@?") != std::string::npos)
    throw Error(Cause::usage, "an S3 endpoint takes no login and no query",
                "Credentials come from the AWS variables or profile.");
  if (!endpoint.empty()) {
    if (!scheme_of(endpoint)) endpoint.insert(0, "https://");
    configuration_.endpointOverride = endpoint;
    configuration_.useVirtualAddressing = false;
  }
  const std::string ca_bundle = setting({}, {"AWS_CA_BUNDLE"}, "ca_bundle");
  configuration_.caFile = ca_bundle.empty() ? host_ca_file().value_or("") : ca_bundle;
  configuration_.allowSystemProxy = true;
  configuration_.connectTimeoutMs = 10'000;
  configuration_.requestTimeoutMs = 1000 * options_.patience.silence.count();  // with no byte moving
  configuration_.disableExpectHeader = true;
  configuration_.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(0);
  // We send a checksum of our own with each body.
  configuration_.checksumConfig.requestChecksumCalculation =
      Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED;
  configuration_.checksumConfig.responseChecksumValidation =
      Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED;
}

std::string S3Client::url_of(std::string_view key) const { return fmt::format("s3://{}/{}", bucket_, key); }

std::string S3Client::endpoint() const {
  if (!configuration_.endpointOverride.empty()) return configuration_.endpointOverride;
  const std::string& region = configuration_.region;
  return fmt::format("https://s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
}

std::shared_ptr<Aws::S3::S3Client> S3Client::sdk_client() {
  const std::scoped_lock lock(mutex_);
  if (!credentials_) {
    auto chain = find_aws_credentials();
    if (chain->GetAWSCredentials().IsEmpty()) {
      throw Error(Cause::login, "no AWS credentials were found",
                  "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or run under a role.");
    }
    credentials_ = std::move(chain);
  }
  if (!client_) client_ = std::make_shared<Aws::S3::S3Client>(credentials_, nullptr, configuration_);
  return client_;
}

bool S3Client::move_to_region(const S3Error& error) {
  const auto& headers = error.GetResponseHeaders();
  const auto region = headers.find("x-amz-bucket-region");
  const std::scoped_lock lock(mutex_);
  if (region == headers.end() || region->second.empty() || region->second == configuration_.region)
    return false;
  configuration_.region = region->second;
  client_.reset();
  return true;
}

void S3Client::recover_or_throw(const S3Error& error, int attempt, const std::string& action,
                                bool ends_multipart, const std::stop_token& stop) {
  throw_if_stopped(stop);
  // A conflict ends a multipart upload for good, whereas a single request may be sent again.
  if (ends_multipart && is_named(error, {"ConditionalRequestConflict"})) throw changed_meanwhile(action);
  if (attempt == 1 && move_to_region(error)) return;
  if (status_of(error) == 404 && !is_named(error, {"NoSuchBucket", "NoSuchUpload"})) {
    throw Error(Cause::missing, fmt::format("cannot {}: it does not exist", action));
  }
  retries_.wait_or_throw(explain(error, action), attempt, stop);
}

}  // namespace tablehaul
