#include "store/azure/azure_store.h"

#include <fmt/format.h>

#include <algorithm>
#include <azure/storage/blobs/block_blob_client.hpp>
#include <azure/storage/common/crypt.hpp>

#include "base/quantity.h"
#include "base/system.h"
#include "base/text.h"
#include "store/azure/azure_client.h"
#include "store/parted_upload.h"
#include "store/probe.h"

namespace tablehaul {
namespace {

namespace blobs = Azure::Storage::Blobs;
using Context = AzureClient::Context;

constexpr PartLimits kBlockLimits{.most = 50'000, .largest = 4'000 * kMiB};
constexpr const char* kOwnerKey = "tablehaul_upload";

// Listings give it without its quotes, and headers with them.
std::string version_of(const Azure::ETag& tag) {
  const std::string& text = tag.ToString();
  return text.starts_with('"') ? text : '"' + text + '"';
}

// ADLS Gen2 shows its folders as empty blobs with this mark, and some tools make such blobs elsewhere too.
bool is_folder(const Azure::Storage::Metadata& metadata) {
  const auto mark = metadata.find("hdi_isfolder");
  return mark != metadata.end() && to_lower(mark->second) == "true";
}

class BlockRequests final : public PartRequests {
 public:
  BlockRequests(AzureClient& client, const std::string& key, Precondition precondition)
      : client_(client),
        blob_(client.container().GetBlockBlobClient(key)),
        action_("write " + client.url_of(key)),
        precondition_(std::move(precondition)) {}

  void put_whole(Buffer& body, bool& is_in_doubt, const std::stop_token& stop) override {
    auto options = publishing<blobs::UploadBlockBlobOptions>();
    options.TransactionalContentHash = checksum_of(body);
    client_.send(
        action_, stop,
        [&](const Context& context) {
          Azure::Core::IO::MemoryBodyStream stream(body.as<uint8_t>(), body.size());
          blob_.Upload(stream, options, context);
        },
        precondition_.kind == Precondition::Kind::none ? nullptr : &is_in_doubt);
  }

  // Blocks stay invisible until their list is committed, and Azure removes those that never are.
  std::string send_part(size_t index, Buffer& body, const std::stop_token& stop) override {
    // All of a blob's ids must have one length, also those that other tools have left. Most use 64 bytes.
    const std::string name = fmt::format("{}{:048}", owner_, index);
    std::string id = Azure::Core::Convert::Base64Encode({name.begin(), name.end()});
    blobs::StageBlockOptions options;
    options.TransactionalContentHash = checksum_of(body);
    client_.send(action_, stop, [&](const Context& context) {
      Azure::Core::IO::MemoryBodyStream stream(body.as<uint8_t>(), body.size());
      blob_.StageBlock(id, stream, options, context);
    });
    return id;
  }

  void complete(const std::vector<std::string>& ids, bool& is_in_doubt,
                const std::stop_token& stop) override {
    const auto options = publishing<blobs::CommitBlockListOptions>();
    client_.send(
        action_, stop, [&](const Context& context) { blob_.CommitBlockList(ids, options, context); },
        &is_in_doubt);
  }

  bool is_published() override {
    Azure::Storage::Metadata metadata;
    client_.send(action_, {},
                 [&](const Context& context) { metadata = blob_.GetProperties({}, context).Value.Metadata; });
    return metadata[kOwnerKey] == owner_;
  }

 private:
  // CRC-64 is several times faster, but the emulator refuses it.
  Azure::Storage::ContentHash checksum_of(const Buffer& body) const {
    using Azure::Storage::HashAlgorithm;
    if (client_.is_emulated())
      return {.Value = Azure::Core::Cryptography::Md5Hash().Final(body.as<uint8_t>(), body.size()),
              .Algorithm = HashAlgorithm::Md5};
    return {.Value = Azure::Storage::Crc64Hash().Final(body.as<uint8_t>(), body.size()),
            .Algorithm = HashAlgorithm::Crc64};
  }

  template <class Options>
  Options publishing() const {
    Options options;
    options.Metadata[kOwnerKey] = owner_;
    if (precondition_.kind == Precondition::Kind::absent)
      options.AccessConditions.IfNoneMatch = Azure::ETag::Any();
    if (precondition_.kind == Precondition::Kind::unchanged)
      options.AccessConditions.IfMatch = Azure::ETag(precondition_.version);
    return options;
  }

  AzureClient& client_;
  blobs::BlockBlobClient blob_;
  std::string action_;
  Precondition precondition_;
  std::string owner_ = unique_id();  // stored with the blob, to tell ours from a rival's
};

class AzureStore final : public Store {
 public:
  AzureStore(const AzureAddress& address, const Patience& patience, size_t upload_memory)
      : client_(address, patience), pool_(upload_memory) {}

  std::string url_of(std::string_view key) const override { return client_.url_of(key); }
  std::string canonical_url_of(const std::string& key) const override { return client_.public_url() + key; }
  bool is_remote() const override { return true; }

  std::vector<ObjectInfo> list(const std::string& folder, const std::stop_token& stop, Depth depth) override {
    std::vector<ObjectInfo> objects;
    blobs::ListBlobsOptions options;
    if (!folder.empty()) options.Prefix = folder;
    options.Include = blobs::Models::ListBlobsIncludeFlags::Metadata;
    const auto take = [&](const auto& page) {
      for (const blobs::Models::BlobItem& blob : page.Blobs) {
        if (blob.Name.ends_with('/') || is_folder(blob.Details.Metadata)) continue;
        objects.push_back({.key = blob.Name,
                           .size = static_cast<uint64_t>(blob.BlobSize),
                           .version = version_of(blob.Details.ETag)});
      }
      options.ContinuationToken = page.NextPageToken;
    };
    // A page may be short, or even empty, and still have one after it.
    do {
      client_.send("list " + url_of(folder), stop, [&](const Context& context) {
        depth == Depth::one ? take(client_.container().ListBlobsByHierarchy("/", options, context))
                            : take(client_.container().ListBlobs(options, context));
      });
    } while (!options.ContinuationToken.ValueOr("").empty());
    std::ranges::sort(objects, {}, &ObjectInfo::key);
    return objects;
  }

  std::optional<ObjectInfo> stat(const std::string& key, const std::stop_token& stop) override {
    std::optional<ObjectInfo> object;
    unless_missing("look for " + url_of(key), stop, [&](const Context& context) {
      const blobs::Models::BlobProperties blob =
          client_.container().GetBlobClient(key).GetProperties({}, context).Value;
      if (!is_folder(blob.Metadata))
        object = {.key = key, .size = static_cast<uint64_t>(blob.BlobSize), .version = version_of(blob.ETag)};
    });
    return object;
  }

  void read(const ObjectInfo& object, uint64_t offset, std::span<char> into,
            const std::stop_token& stop) override {
    blobs::DownloadBlobOptions options;
    options.Range = {.Offset = static_cast<int64_t>(offset), .Length = static_cast<int64_t>(into.size())};
    options.AccessConditions.IfMatch = Azure::ETag(object.version);
    client_.send("read " + url_of(object.key), stop, [&](const Context& context) {
      const auto range = client_.container().GetBlobClient(object.key).Download(options, context);
      if (std::cmp_not_equal(range.Value.ContentRange.Offset, offset) ||
          range.Value.BodyStream->ReadToCount(reinterpret_cast<uint8_t*>(into.data()), into.size(),
                                              context) != into.size())
        throw std::runtime_error("the range came back at another place or size");
    });
  }

  std::unique_ptr<Upload> upload(const std::string& key, Precondition precondition,
                                 const std::stop_token& stop) override {
    return make_parted_upload(std::make_unique<BlockRequests>(client_, key, std::move(precondition)), pool_,
                              kBlockLimits, stop);
  }

  void remove(std::span<const std::string> keys) override {
    for_each_at_once(keys.size(), kRemovalsAtOnce, [&](size_t index) {
      unless_missing("remove " + url_of(keys[index]), {}, [&](const Context& context) {
        client_.container().GetBlobClient(keys[index]).Delete({}, context);
      });
    });
  }

 private:
  // A missing blob is no error here, but a missing container is.
  void unless_missing(const std::string& action, const std::stop_token& stop,
                      const std::function<void(const Context&)>& request) {
    client_.send(action, stop, [&](const Context& context) {
      try {
        request(context);
      } catch (const Azure::Storage::StorageException& refusal) {
        if (refusal.StatusCode != Azure::Core::Http::HttpStatusCode::NotFound ||
            refusal.ErrorCode == "ContainerNotFound")
          throw;
      }
    });
  }

  AzureClient client_;
  PartPool pool_;
};

std::shared_ptr<Store> make_azure_store(const AzureAddress& address, const Patience& patience,
                                        size_t upload_memory) {
  return std::make_shared<AzureStore>(address, patience, upload_memory);
}

void probe_azure(const AzureAddress& address, const Patience& patience, const StepReport& report,
                 const std::stop_token& stop) {
  AzureClient client(address, patience);
  blobs::ListBlobsOptions options;
  if (!address.key.empty()) options.Prefix = address.key;
  options.PageSizeHint = 1;
  const std::string url = client.container().GetUrl();
  probe_endpoint(
      url.substr(0, url.find('?')), fmt::format("{} is accepted", client.login()), report, stop, [&] {
        client.send("list " + client.url_of(address.key), stop,
                    [&](const Context& context) { client.container().ListBlobs(options, context); });
      });
}

}  // namespace

extern "C" const AzureModule tablehaul_azure{.make_store = make_azure_store, .probe = probe_azure};

}  // namespace tablehaul
