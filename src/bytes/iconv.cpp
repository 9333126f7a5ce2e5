#include "bytes/iconv.h"

#include <algorithm>
#include <cerrno>

namespace tablehaul {

Iconv::Stop Iconv::convert(std::string_view& in, Buffer& out, size_t most) {
  while (!in.empty()) {
    char* from = const_cast<char*>(in.data());
    size_t from_left = in.size();
    const size_t room = std::min(4 * in.size() + 16, most);
    size_t room_left = room;
    char* to = out.room(room);
    const bool has_failed = iconv(&state_, &from, &from_left, &to, &room_left) == static_cast<size_t>(-1);
    out.set_end(to);
    in.remove_prefix(in.size() - from_left);
    if (has_failed && errno != E2BIG) return errno == EINVAL ? Stop::incomplete : Stop::invalid;
    if (has_failed && room == most) return Stop::full;
    most -= room - room_left;
  }
  return Stop::at_end;
}

void Iconv::finish(Buffer& out) {
  size_t room = 32;
  char* to = out.room(room);
  iconv(&state_, nullptr, nullptr, &to, &room);
  out.set_end(to);
}

}  // namespace tablehaul
