#include "bytes/crc32.h"

#include <isa-l/crc.h>
#include <zlib-ng.h>

namespace tablehaul {

uint32_t crc32_of(std::string_view bytes, uint32_t crc) {
  return crc32_gzip_refl(crc, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

uint32_t crc32_join(uint32_t first, uint32_t second, uint64_t second_size) {
  return zng_crc32_combine(first, second, static_cast<z_off64_t>(second_size));
}

}  // namespace tablehaul
