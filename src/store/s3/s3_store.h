#pragma once

#include "base/module.h"
#include "net/steps.h"
#include "store/retries.h"
#include "store/store.h"

namespace tablehaul {

// Empty settings come from the usual AWS variables and profile.
struct S3Options {
  std::string endpoint;
  std::string region;
  std::string encryption;  // AES256, aws:kms or aws:kms:dsse
  std::string kms_key_id;
  Patience patience;
};

struct S3Module {
  // One bucket. `upload_memory` bounds the parts that all its uploads hold together.
  std::shared_ptr<Store> (*make_store)(const std::string& bucket, const S3Options& options,
                                       size_t upload_memory);
  // Goes through DNS, TCP, TLS and login for a bucket, and throws at the first step that fails.
  void (*probe)(const std::string& bucket, const std::string& folder, const S3Options& options,
                const StepReport& report, const std::stop_token& stop);
};

inline const S3Module& s3_module() { return module_table<S3Module>("aws", "tablehaul_s3"); }

}  // namespace tablehaul
