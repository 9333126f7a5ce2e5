#pragma once

#include <aws/s3/S3Client.h>

#include <memory>
#include <mutex>
#include <optional>

#include "base/error.h"
#include "store/s3/s3_store.h"
#include "store/s3/sdk.h"

namespace tablehaul {

// The AWS SDK's client for one bucket, with our retries, region discovery and errors.
class S3Client {
 public:
  S3Client(std::string bucket, S3Options options);

  const std::string& bucket() const { return bucket_; }
  const S3Options& options() const { return options_; }
  std::string url_of(std::string_view key) const;

  // Where requests go, such as "https://s3.eu-west-1.amazonaws.com".
  std::string endpoint() const;

  // Sends `request` with `operation`, again with back-off while that may help. `action` reads like
  // "write s3://bucket/key". Returns the result, or throws. `is_in_doubt` is set if a failed attempt may have
  // had its effect.
  template <class Request, class Operation>
  auto send(Operation operation, Request& request, const std::string& action, const std::stop_token& stop,
            bool* is_in_doubt = nullptr) {
    request.SetBucket(bucket_);
    const RequestScope scope(stop, is_in_doubt != nullptr);
    for (int attempt = 1;; ++attempt) {
      auto outcome = (*sdk_client().*operation)(request);
      if (outcome.IsSuccess()) {
        retries_.note_answer();
        return outcome.GetResultWithOwnership();
      }
      const auto status = static_cast<int>(outcome.GetError().GetResponseCode());
      if (is_in_doubt != nullptr && (status < 300 || status >= 500)) *is_in_doubt = true;
      recover_or_throw(outcome.GetError(), attempt, action,
                       std::is_same_v<Request, Aws::S3::Model::CompleteMultipartUploadRequest>, stop);
    }
  }

 private:
  std::shared_ptr<Aws::S3::S3Client> sdk_client();
  void recover_or_throw(const Aws::S3::S3Error& error, int attempt, const std::string& action,
                        bool ends_multipart, const std::stop_token& stop);
  bool move_to_region(const Aws::S3::S3Error& error);

  std::shared_ptr<void> sdk_;  // keeps the SDK initialised
  std::string bucket_;
  S3Options options_;
  Retries retries_;

  std::mutex mutex_;  // guards the rest
  Aws::S3::S3ClientConfiguration configuration_;
  std::shared_ptr<Aws::Auth::AWSCredentialsProvider> credentials_;
  std::shared_ptr<Aws::S3::S3Client> client_;
};

}  // namespace tablehaul
