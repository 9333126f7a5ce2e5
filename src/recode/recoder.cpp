#include "recode/recoder.h"

namespace tablehaul::recode {

Compression compression_for(const Item& item, std::string_view found, std::optional<int> level) {
  if (!item.codec && found == "bzip2")
    throw Error(Cause::value, "it is bzip2, which tablehaul reads but does not write",
                "Choose with --compression.");
  const Codec codec = item.codec ? *item.codec : parse_codec(found);
  // A tree may hold plain files beside the packed ones.
  return Compression::of(codec, codec == Codec::none ? std::nullopt : level);
}

}  // namespace tablehaul::recode
