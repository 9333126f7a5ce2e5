#pragma once

#include <aws/core/auth/AWSCredentialsProvider.h>

#include <memory>
#include <stop_token>

namespace tablehaul {

// Keeps the AWS SDK initialised for as long as any copy of the result exists.
std::shared_ptr<void> start_aws_sdk();

// The SDK's default chain.
std::shared_ptr<Aws::Auth::AWSCredentialsProvider> find_aws_credentials();

// Settings for this thread's requests, while it exists.
class RequestScope {
 public:
  // Requests end within a second of `stop` firing; the SDK's own hook is asked only when bytes move.
  // libcurl repeats a request unseen if a connection that it reused drops. `sees_every_attempt` rules that
  // out.
  RequestScope(const std::stop_token& stop, bool sees_every_attempt);
  ~RequestScope();
};

}  // namespace tablehaul
