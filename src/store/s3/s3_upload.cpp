#include "store/s3/s3_upload.h"

#include <aws/core/utils/HashingUtils.h>
#include <aws/core/utils/stream/PreallocatedStreamBuf.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>
#include <fmt/format.h>

#include <bit>
#include <deque>
#include <future>

#include "base/system.h"
#include "bytes/crc32.h"

namespace tablehaul {
namespace {

namespace model = Aws::S3::Model;
using Sdk = Aws::S3::S3Client;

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

class S3Upload final : public Upload {
 public:
  S3Upload(S3Client& client, PartPool& pool, std::string key, Precondition precondition,
           const std::stop_token& stop)
      : client_(client),
        pool_(pool),
        key_(std::move(key)),
        action_("write " + client.url_of(key_)),
        precondition_(std::move(precondition)),
        stop_(stop) {}

  ~S3Upload() override {
    stop_.source.request_stop();
    sending_.clear();  // waits, so that no part lands after the abort
    if (upload_id_.empty()) return;
    try {
      model::AbortMultipartUploadRequest request;
      request.WithKey(key_).SetUploadId(upload_id_);
      client_.send(&Sdk::AbortMultipartUpload, request, action_, {});
    } catch (...) {  // NOLINT(bugprone-empty-catch): the run is already failing, and the parts stay invisible
    }
  }

  void write(std::string_view bytes) override {
    while (!bytes.empty()) {
      if (filling_ && filling_->size() == next_part_size()) send_part();
      if (!filling_) filling_ = pool_.take(next_part_size(), stop_.source.get_token());
      const std::string_view piece = bytes.substr(0, next_part_size() - filling_->size());
      filling_->append(piece);
      bytes.remove_prefix(piece.size());
    }
  }

  void commit() override {
    if (!upload_id_.empty()) send_part();
    while (!sending_.empty()) collect_oldest_part();
    try {
      upload_id_.empty() ? put_whole() : complete();
    } catch (const Error& failure) {
      if (!is_in_doubt_) throw;
      // The answer to an attempt that succeeded may have been lost.
      if (!is_committed()) {
        throw CommitInDoubt(failure.cause(),
                            fmt::format("{}; an earlier attempt may have succeeded", failure.what()),
                            "Look at the destination before appending again.", Error::Retry::may_help);
      }
    }
    upload_id_.clear();
  }

 private:
  size_t next_part_size() const { return part_size(sent_.size() + sending_.size(), pool_.memory()); }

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

  void put_whole() {
    const PartPool::Lease body = filling_ ? std::move(filling_) : std::make_shared<Buffer>();
    BodyRequest<model::PutObjectRequest> request(*body);
    describe_object(request);
    set_precondition(request);
    // Without a condition, writing it twice does no harm.
    const bool is_conditional = precondition_.kind != Precondition::Kind::none;
    client_.send(&Sdk::PutObject, request, action_, stop_.source.get_token(),
                 is_conditional ? &is_in_doubt_ : nullptr);
  }

  void send_part() {
    if (upload_id_.empty()) {
      model::CreateMultipartUploadRequest request;
      describe_object(request);
      request.WithChecksumAlgorithm(model::ChecksumAlgorithm::CRC32)
          .SetContentType("application/octet-stream");
      upload_id_ =
          client_.send(&Sdk::CreateMultipartUpload, request, action_, stop_.source.get_token()).GetUploadId();
    }
    const auto number = static_cast<int>(sent_.size() + sending_.size() + 1);
    sending_.push_back(std::async(std::launch::async, [this, number, lease = std::move(filling_)]() mutable {
      const PartPool::Lease body = std::move(lease);  // back to the pool when sent, not when collected
      BodyRequest<model::UploadPartRequest> request(*body);
      request.WithKey(key_).WithUploadId(upload_id_).SetPartNumber(number);
      const auto result = client_.send(&Sdk::UploadPart, request, action_, stop_.source.get_token());
      return model::CompletedPart()
          .WithPartNumber(number)
          .WithETag(result.GetETag())
          .WithChecksumCRC32(request.GetChecksumCRC32());
    }));
    while (!sending_.empty() &&
           sending_.front().wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
      collect_oldest_part();
    }
  }

  // Waits for the part, and throws if it failed.
  void collect_oldest_part() {
    sent_.push_back(sending_.front().get());
    sending_.pop_front();
  }

  void complete() {
    model::CompleteMultipartUploadRequest request;
    request.WithKey(key_)
        .WithUploadId(upload_id_)
        .SetMultipartUpload(model::CompletedMultipartUpload().WithParts(sent_));
    set_precondition(request);
    client_.send(&Sdk::CompleteMultipartUpload, request, action_, stop_.source.get_token(), &is_in_doubt_);
  }

  bool is_committed() {
    try {
      model::HeadObjectRequest request;
      request.SetKey(key_);
      const auto metadata = client_.send(&Sdk::HeadObject, request, action_, {}).GetMetadata();
      const auto owner = metadata.find(kOwnerKey);
      return owner != metadata.end() && owner->second == owner_;
    } catch (const Error&) {
      return false;
    }
  }

  S3Client& client_;
  PartPool& pool_;
  std::string key_;
  std::string action_;
  Precondition precondition_;
  std::string owner_ = unique_id();  // stored with the object, to tell ours from a rival's
  bool is_in_doubt_ = false;
  ChildStop stop_;
  std::string upload_id_;  // set while a multipart upload is open
  PartPool::Lease filling_;
  std::deque<std::future<model::CompletedPart>> sending_;
  std::vector<model::CompletedPart> sent_;
};

}  // namespace

std::unique_ptr<Upload> start_s3_upload(S3Client& client, PartPool& pool, std::string key,
                                        Precondition precondition, const std::stop_token& stop) {
  return std::make_unique<S3Upload>(client, pool, std::move(key), std::move(precondition), stop);
}

}  // namespace tablehaul
