#include "store/s3/s3_upload.h"

#include <aws/core/utils/HashingUtils.h>
#include <aws/core/utils/stream/PreallocatedStreamBuf.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include <bit>

#include "base/quantity.h"
#include "base/system.h"
#include "bytes/crc32.h"
#include "store/parted_upload.h"

namespace tablehaul {
namespace {

namespace model = Aws::S3::Model;
using Sdk = Aws::S3::S3Client;

constexpr PartLimits kPartLimits{.most = 10'000, .largest = 4 * kGiB};
constexpr const char* kOwnerKey = "tablehaul-upload";

// A request whose body is a buffer of ours, read from its start at every attempt.
template <class Request>
class BodyRequest : public Request {
 public:
  explicit BodyRequest(Buffer& body) : bytes_(body.as<unsigned char>(), body.size()) {
    const uint32_t crc = std::byteswap(crc32_of(body.view()));
    this->SetChecksumCRC32(
        Aws::Utils::HashingUtils::Base64Encode({reinterpret_cast<const unsigned char*>(&crc), sizeof crc}));
    this->SetContentLength(static_cast<long long>(body.size()));
    this->SetContentType("application/octet-stream");
    this->SetBody(std::make_shared<Aws::IOStream>(&bytes_));
  }

  std::shared_ptr<Aws::IOStream> GetBody() const override {
    std::shared_ptr<Aws::IOStream> body = Request::GetBody();
    body->clear();
    body->seekg(0);
    return body;
  }

 private:
  Aws::Utils::Stream::PreallocatedStreamBuf bytes_;
};

class S3Requests final : public PartRequests {
 public:
  S3Requests(S3Client& client, std::string key, Precondition precondition)
      : client_(client),
        key_(std::move(key)),
        action_("write " + client.url_of(key_)),
        precondition_(std::move(precondition)) {}

  ~S3Requests() override {
    if (upload_id_.empty()) return;
    try {
      model::AbortMultipartUploadRequest request;
      request.WithKey(key_).SetUploadId(upload_id_);
      client_.send(&Sdk::AbortMultipartUpload, request, action_, {});
    } catch (...) {  // NOLINT(bugprone-empty-catch): the run is already failing, and the parts stay invisible
    }
  }

  void put_whole(Buffer& body, bool& is_in_doubt, const std::stop_token& stop) override {
    BodyRequest<model::PutObjectRequest> request(body);
    describe_object(request);
    set_precondition(request);
    // Without a condition, writing it twice does no harm.
    const bool is_conditional = precondition_.kind != Precondition::Kind::none;
    client_.send(&Sdk::PutObject, request, action_, stop, is_conditional ? &is_in_doubt : nullptr);
  }

  void begin_parts(const std::stop_token& stop) override {
    model::CreateMultipartUploadRequest request;
    describe_object(request);
    request.WithChecksumAlgorithm(model::ChecksumAlgorithm::CRC32).SetContentType("application/octet-stream");
    upload_id_ = client_.send(&Sdk::CreateMultipartUpload, request, action_, stop).GetUploadId();
  }

  // The receipt is the checksum, a space and the ETag.
  std::string send_part(size_t index, Buffer& body, const std::stop_token& stop) override {
    BodyRequest<model::UploadPartRequest> request(body);
    request.WithKey(key_).WithUploadId(upload_id_).SetPartNumber(static_cast<int>(index + 1));
    return request.GetChecksumCRC32() + " " +
           client_.send(&Sdk::UploadPart, request, action_, stop).GetETag();
  }

  void complete(const std::vector<std::string>& receipts, bool& is_in_doubt,
                const std::stop_token& stop) override {
    model::CompletedMultipartUpload parts;
    for (int number = 1; const std::string& receipt : receipts) {
      const size_t space = receipt.find(' ');
      parts.AddParts(model::CompletedPart()
                         .WithPartNumber(number++)
                         .WithChecksumCRC32(receipt.substr(0, space))
                         .WithETag(receipt.substr(space + 1)));
    }
    model::CompleteMultipartUploadRequest request;
    request.WithKey(key_).WithUploadId(upload_id_).SetMultipartUpload(std::move(parts));
    set_precondition(request);
    client_.send(&Sdk::CompleteMultipartUpload, request, action_, stop, &is_in_doubt);
    upload_id_.clear();
  }

  bool is_published() override {
    model::HeadObjectRequest request;
    request.SetKey(key_);
    auto metadata = client_.send(&Sdk::HeadObject, request, action_, {}).GetMetadata();
    if (metadata[kOwnerKey] != owner_) return false;
    upload_id_.clear();
    return true;
  }

 private:
  void describe_object(auto& request) const {
    const S3Options& options = client_.options();
    request.WithKey(key_).AddMetadata(kOwnerKey, owner_);
    if (!options.encryption.empty()) {
      request.SetServerSideEncryption(
          model::ServerSideEncryptionMapper::GetServerSideEncryptionForName(options.encryption));
    }
    if (!options.kms_key_id.empty()) request.SetSSEKMSKeyId(options.kms_key_id);
  }

  void set_precondition(auto& request) const {
    if (precondition_.kind == Precondition::Kind::absent) request.SetIfNoneMatch("*");
    if (precondition_.kind == Precondition::Kind::unchanged) request.SetIfMatch(precondition_.version);
  }

  S3Client& client_;
  std::string key_;
  std::string action_;
  Precondition precondition_;
  std::string owner_ = unique_id();  // stored with the object, to tell ours from a rival's
  std::string upload_id_;            // set while a multipart upload is open
};

}  // namespace

std::unique_ptr<Upload> start_s3_upload(S3Client& client, PartPool& pool, std::string key,
                                        Precondition precondition, const std::stop_token& stop) {
  return make_parted_upload(std::make_unique<S3Requests>(client, std::move(key), std::move(precondition)),
                            pool, kPartLimits, stop);
}

}  // namespace tablehaul
