#include "cli/endpoints/stores.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <map>
#include <mutex>

#include "base/url.h"
#include "cli/endpoints/databases.h"
#include "store/azure/azure_store.h"
#include "store/local_store.h"
#include "store/stream_store.h"

namespace tablehaul {
namespace {

struct BucketAndKey {
  std::string bucket;
  std::string key;
};

// Clients and stores disagree on whether these collapse, so the files could land elsewhere.
void check_key(const std::string& url, const std::string& key) {
  const std::string names = "/" + key;
  refuse_secrets_in_path(names);
  if (names.contains("//") || (names + "/").contains("/./") || (names + "/").contains("/../")) {
    throw Error(Cause::usage, fmt::format("{} has an empty, . or .. name in its key", url),
                "Check for an unset variable.");
  }
}

BucketAndKey split_s3_url(const std::string& url) {
  const std::string path = url.substr(std::string_view("s3://").size());
  const size_t slash = path.find('/');
  BucketAndKey split{.bucket = path.substr(0, slash),
                     .key = slash == std::string::npos ? "" : path.substr(slash + 1)};
  if (split.bucket.empty() || split.bucket.find_first_of(":@?") != std::string::npos) {
    throw Error(Cause::usage, "an S3 URL is s3://bucket/key",
                "Credentials come from the AWS variables or profile.");
  }
  check_key(url, split.key);
  return split;
}

// A job's tables share a store while any of them holds it, and so its connections and its memory for uploads.
std::shared_ptr<Store> shared_store(const std::string& identity, const Options& options,
                                    const std::function<std::shared_ptr<Store>()>& make) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<Store>> stores;
  const std::scoped_lock lock(mutex);
  std::weak_ptr<Store>& known = stores[fmt::format("{} {} {}", identity, options.s3.patience.silence.count(),
                                                   options.budget.uploads())];
  std::shared_ptr<Store> store = known.lock();
  if (!store) known = store = make();
  return store;
}

S3Options s3_options(const Options& options) {
  S3Options s3 = options.s3;
  if (!s3.kms_key_id.empty() && s3.encryption.empty()) s3.encryption = "aws:kms";
  if (!s3.kms_key_id.empty() && s3.encryption == "AES256")
    throw Error(Cause::usage, "a KMS key needs --s3-sse aws:kms");
  return s3;
}

}  // namespace

Locator make_locator(const Options& options) {
  // A manifest may name many keys of one bucket.
  return [&options, buckets = std::map<std::string, std::shared_ptr<Store>>()](
             const std::string& url) mutable -> Location {
    if (scheme_of(url) != "s3") return locate_to_read(url, options);
    BucketAndKey split = split_s3_url(url);
    std::shared_ptr<Store>& store = buckets[split.bucket];
    if (!store) store = locate_to_read(url, options).store;
    return {.store = store, .key = std::move(split.key)};
  };
}

Location locate_to_read(const std::string& endpoint, Options options) {
  // Encryption is for what we write.
  options.s3.encryption = options.s3.kms_key_id = "";
  return locate(endpoint, options);
}

bool is_pipe(const Location& source) {
  return !source.store->is_remote() && (is_stream(source.key) || source.key == "/dev/stdin");
}

bool is_pipe(const std::string& endpoint, const Options& options) {
  return !is_database(endpoint) && !scheme_of(endpoint) && is_pipe(locate_to_read(endpoint, options));
}

Location locate(const std::string& endpoint, const Options& options) {
  if (scheme_of(endpoint) == "s3") {
    BucketAndKey split = split_s3_url(endpoint);
    const S3Options s3 = s3_options(options);
    return {
        .store = shared_store(
            fmt::format("{}", std::array{split.bucket, s3.endpoint, s3.region, s3.encryption, s3.kms_key_id}),
            options, [&] { return s3_module().make_store(split.bucket, s3, options.budget.uploads()); }),
        .key = std::move(split.key)};
  }
  if (!options.s3.encryption.empty() || !options.s3.kms_key_id.empty()) {
    throw Error(Cause::usage, "server-side encryption is asked for, but the destination is not in S3");
  }
  if (const std::optional<AzureAddress> address = parse_azure_url(endpoint)) {
    check_key(address->prefix + address->key, address->key);
    return {.store = shared_store(
                address->prefix + endpoint.substr(std::min(endpoint.find('?'), endpoint.size())), options,
                [&] {
                  return azure_module().make_store(*address, options.s3.patience, options.budget.uploads());
                }),
            .key = address->key};
  }
  if (endpoint.empty() || scheme_of(endpoint) || is_database(endpoint) || endpoint.starts_with("s3:") ||
      endpoint.starts_with("az:") || endpoint.starts_with('@')) {
    throw Error(Cause::usage, "an endpoint is not of a kind that tablehaul can use there",
                "Files are a path, s3://bucket/key, az://container/key or -. A database is mssql://…, "
                "postgres://… or "
                "sqlite:PATH.");
  }
  refuse_secrets_in_path(endpoint);
  if (is_stream(endpoint)) return {.store = make_stream_store(), .key = endpoint};
  std::error_code ignored;
  const bool lacks_slash = !endpoint.ends_with('/') && std::filesystem::is_directory(endpoint, ignored);
  return {.store = make_local_store(), .key = lacks_slash ? endpoint + "/" : endpoint};
}

void probe_store(const std::string& endpoint, const Options& options, const StepReport& report,
                 const std::stop_token& stop) {
  if (const std::optional<AzureAddress> address = parse_azure_url(endpoint))
    azure_module().probe(*address, options.s3.patience, report, stop);
  if (scheme_of(endpoint) != "s3") return;
  const BucketAndKey split = split_s3_url(endpoint);
  s3_module().probe(split.bucket, split.key, s3_options(options), report, stop);
}

}  // namespace tablehaul
