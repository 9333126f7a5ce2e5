#pragma once

#include "recode/recoder.h"

namespace tablehaul::recode {

enum class ByteOrderMark : uint8_t { yes, no, keep };

struct Recoding {
  std::string from;  // empty: what a byte order mark says, or else UTF-8
  std::string to;
  ByteOrderMark mark = ByteOrderMark::no;
  bool trusts_encoding = false;
  std::optional<int> level;
};

// Changes the encoding and nothing else, so it knows nothing of rows.
std::unique_ptr<Recoder> make_byte_recoder(Recoding recoding);

}  // namespace tablehaul::recode
