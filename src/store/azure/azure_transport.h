#pragma once

#include <azure/core/http/transport.hpp>
#include <chrono>

namespace tablehaul {

// Requests through libcurl's own HTTP. The SDK's transport sends a request again by itself after a reset,
// without rewinding its body, and then hangs; nor does it notice a stall. This one fails a request after
// `silence` without a byte.
std::shared_ptr<Azure::Core::Http::HttpTransport> make_azure_transport(std::chrono::seconds silence);

}  // namespace tablehaul
