#pragma once

#include "store/store.h"

namespace tablehaul {

// Standard output (the key "-"), a named pipe or a device. It holds no objects, and what is written
// cannot be taken back, so only the exit code tells a reader that the stream is whole.
std::shared_ptr<Store> make_stream_store();

// Whether `path` names such a stream and not a file.
bool is_stream(const std::string& path);

void write_fully(int descriptor, std::string_view bytes, const std::string& name,
                 const std::stop_token& stop);

}  // namespace tablehaul
