#pragma once

#include "bytes/encoding_names.h"

namespace tablehaul {

// `input` as UTF-8, for the readers of rows. Each byte that is invalid in `encoding` becomes three that UTF-8
// never holds: FF, and its two halves. So one later check finds every fault, once its line and column are
// known. Unless it `is_trusted`, an encoding that the text makes unlikely fails: see EncodingCheck.
std::unique_ptr<Input> decode_to_utf8(std::unique_ptr<Input> input, const std::string& encoding,
                                      bool is_trusted = true);

// The bytes that such text came from.
std::string restore_encoding(std::string_view text, const std::string& encoding);

}  // namespace tablehaul
