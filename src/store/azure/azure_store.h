#pragma once

#include "base/module.h"
#include "net/steps.h"
#include "store/azure/azure_address.h"
#include "store/retries.h"
#include "store/store.h"

namespace tablehaul {

struct AzureModule {
  // One container, through the Blob service, which ADLS Gen2 accounts have too. `upload_memory` bounds the
  // blocks that all its uploads hold together.
  std::shared_ptr<Store> (*make_store)(const AzureAddress& address, const Patience& patience,
                                       size_t upload_memory);
  // Goes through DNS, TCP, TLS and login for a container, and throws at the first step that fails.
  void (*probe)(const AzureAddress& address, const Patience& patience, const StepReport& report,
                const std::stop_token& stop);
};

inline const AzureModule& azure_module() { return module_table<AzureModule>("azure", "tablehaul_azure"); }

}  // namespace tablehaul
