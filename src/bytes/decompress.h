#pragma once

#include "bytes/input.h"

namespace tablehaul {

// Unpacks gzip, zstd or bzip2, known by their first bytes, with any number of members. Every checksum is
// verified, and a stream that is cut or followed by anything else fails. Other input is returned as it is.
// `codec` gets the name of what was found.
std::unique_ptr<Input> decompress(std::unique_ptr<Input> packed, std::string_view& codec);

}  // namespace tablehaul
