#include "store/s3/s3_store.h"

#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/system.h"
#include "store/parted_upload.h"
#include "store/probe.h"
#include "store/s3/s3_upload.h"

namespace tablehaul {
namespace {

namespace model = Aws::S3::Model;
using Sdk = Aws::S3::S3Client;

class S3Store final : public Store {
 public:
  S3Store(const std::string& bucket, const S3Options& options, size_t upload_memory)
      : client_(bucket, options), pool_(upload_memory) {}

  std::string url_of(std::string_view key) const override { return client_.url_of(key); }

  bool is_remote() const override { return true; }

  std::vector<ObjectInfo> list(const std::string& folder, const std::stop_token& stop, Depth depth) override {
    std::vector<ObjectInfo> objects;
    walk(folder, stop, depth,
         [&](std::vector<ObjectInfo> page) { std::ranges::move(page, std::back_inserter(objects)); });
    std::ranges::sort(objects, {}, &ObjectInfo::key);
    return objects;
  }

  void list_pages(const std::string& folder, const std::stop_token& stop, const PageHandler& take) override {
    walk(folder, stop, Depth::any, take);
  }

  std::optional<ObjectInfo> stat(const std::string& key, const std::stop_token& stop) override {
    // A listing, unlike HEAD, says why it failed, and tells a missing bucket from a missing key.
    model::ListObjectsV2Request request;
    request.WithPrefix(key).SetMaxKeys(1);
    std::optional<ObjectInfo> first;
    list_while(request, "look for " + url_of(key), stop, [&](std::vector<ObjectInfo> page) {
      if (!page.empty()) first = std::move(page.front());
      return !first;
    });
    return first && first->key == key ? first : std::nullopt;
  }

  void read(const ObjectInfo& object, uint64_t offset, std::span<char> into,
            const std::stop_token& stop) override {
    model::GetObjectRequest request;
    request.WithKey(object.key)
        .WithIfMatch(object.version)
        .SetRange(fmt::format("bytes={}-{}", offset, offset + into.size() - 1));
    const auto result = client_.send(&Sdk::GetObject, request, "read " + url_of(object.key), stop);
    const auto size = static_cast<std::streamsize>(into.size());
    if (result.GetContentLength() != size || !result.GetBody().read(into.data(), size)) {
      throw Error(Cause::protocol,
                  fmt::format("cannot read {}: the range came back at another size", url_of(object.key)));
    }
  }

  std::unique_ptr<Upload> upload(const std::string& key, Precondition precondition,
                                 const std::stop_token& stop) override {
    return start_s3_upload(client_, pool_, key, std::move(precondition), stop);
  }

  // One request for each key: stores that imitate S3 disagree about the checksum of a batched delete.
  void remove(std::span<const std::string> keys) override {
    for_each_at_once(keys.size(), kRemovalsAtOnce, [&](size_t index) {
      model::DeleteObjectRequest request;
      request.SetKey(keys[index]);
      client_.send(&Sdk::DeleteObject, request, "remove " + url_of(keys[index]), {});
    });
  }

 private:
  void walk(const std::string& folder, const std::stop_token& stop, Depth depth, const PageHandler& take) {
    model::ListObjectsV2Request request;
    request.SetPrefix(folder);
    if (depth == Depth::one) request.SetDelimiter("/");
    list_while(request, "list " + url_of(folder), stop, [&](std::vector<ObjectInfo> page) {
      // A console's markers for folders.
      std::erase_if(page, [](const ObjectInfo& object) { return object.key.ends_with('/'); });
      take(std::move(page));
      return true;
    });
  }

  // A page may be short, or even empty, and still have one after it.
  void list_while(model::ListObjectsV2Request& request, const std::string& action,
                  const std::stop_token& stop,
                  const std::function<bool(std::vector<ObjectInfo>)>& wants_more) {
    while (true) {
      const auto page = client_.send(&Sdk::ListObjectsV2, request, action, stop);
      std::vector<ObjectInfo> objects;
      for (const model::Object& object : page.GetContents()) {
        objects.push_back({.key = object.GetKey(),
                           .size = static_cast<uint64_t>(object.GetSize()),
                           .version = object.GetETag()});
      }
      const std::string& token = page.GetNextContinuationToken();
      if (!wants_more(std::move(objects)) || (token.empty() && !page.GetIsTruncated())) return;
      if (token.empty())
        throw Error(Cause::protocol,
                    fmt::format("cannot {}: the listing is cut short, with no way to go on", action),
                    "The store must support ListObjectsV2.");
      request.SetContinuationToken(token);
    }
  }

  S3Client client_;
  PartPool pool_;
};

std::shared_ptr<Store> make_s3_store(const std::string& bucket, const S3Options& options,
                                     size_t upload_memory) {
  return std::make_shared<S3Store>(bucket, options, upload_memory);
}

void probe_s3(const std::string& bucket, const std::string& folder, const S3Options& options,
              const StepReport& report, const std::stop_token& stop) {
  S3Client client(bucket, options);
  model::ListObjectsV2Request request;
  request.WithPrefix(folder).SetMaxKeys(1);
  probe_endpoint(client.endpoint(), "the AWS credentials are accepted", report, stop,
                 [&] { client.send(&Sdk::ListObjectsV2, request, "list " + client.url_of(folder), stop); });
}

}  // namespace

extern "C" const S3Module tablehaul_s3{.make_store = make_s3_store, .probe = probe_s3};

}  // namespace tablehaul
