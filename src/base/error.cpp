#include "base/error.h"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace tablehaul {

std::string_view name_of(Cause cause) {
  static constexpr std::array kNames{"usage",      "dns",     "tcp",        "tls",   "login",
                                     "permission", "missing", "conflict",   "value", "protocol",
                                     "server",     "io",      "interrupted"};
  return kNames.at(static_cast<size_t>(cause));
}

Error system_error(std::string_view action, int error_number) {
  const std::string message = fmt::format("{}: {}", action, std::generic_category().message(error_number));
  switch (error_number) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG: return {Cause::io, message, "Free some space or choose another place, then run it again."};
    case EACCES:
    case EPERM:
    case EROFS: return {Cause::permission, message, "Check the owner and permissions of the path."};
    case ENOENT: return {Cause::missing, message, "Check the path."};
    default: return {Cause::io, message};
  }
}

void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error(Cause::interrupted, "interrupted");
}

}  // namespace tablehaul
