#pragma once

#include "store/part_pool.h"
#include "store/s3/s3_client.h"

namespace tablehaul {

// One request for a small object, and concurrent parts for a large one. S3 checks a CRC-32 of each.
std::unique_ptr<Upload> start_s3_upload(S3Client& client, PartPool& pool, std::string key,
                                        Precondition precondition, const std::stop_token& stop);

}  // namespace tablehaul
