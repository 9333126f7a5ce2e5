#pragma once

#include "bytes/input.h"
#include "store/store.h"

namespace tablehaul {

// One version of an object, from start to end. From a remote store, several ranges are on their way at once.
std::unique_ptr<Input> open_object(std::shared_ptr<Store> store, ObjectInfo object, size_t read_ahead,
                                   std::stop_token stop);

// Standard input (the path "-"), a named pipe or a device.
std::unique_ptr<Input> open_stream(const std::string& path, const std::stop_token& stop);

}  // namespace tablehaul
