#pragma once

#include "store/store.h"

namespace tablehaul {

// The file system. Keys are paths. An upload makes the folders that it needs, and is flushed to disk
// before it gets its name.
std::shared_ptr<Store> make_local_store();

}  // namespace tablehaul
