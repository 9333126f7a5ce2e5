#include "cli/secrets.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <simdutf.h>
#include <termios.h>

#include "base/error.h"
#include "base/quantity.h"
#include "base/url.h"
#include "bytes/encoding.h"
#include "net/waiter.h"
#include "store/inputs.h"

namespace tablehaul {
namespace {

std::string without_line_break(std::string text) {
  if (text.ends_with('\n')) text.pop_back();
  if (text.ends_with('\r')) text.pop_back();
  return text;
}

class EchoOff {
 public:
  explicit EchoOff(int terminal) : terminal_(terminal) {
    ::tcgetattr(terminal, &saved_);
    termios silent = saved_;
    silent.c_lflag = (silent.c_lflag & ~tcflag_t{ECHO}) | ECHONL;
    ::tcsetattr(terminal, TCSANOW, &silent);
  }
  ~EchoOff() { ::tcsetattr(terminal_, TCSANOW, &saved_); }

 private:
  int terminal_;
  termios saved_{};
};

}  // namespace

std::string read_text_file(const std::string& path, size_t limit) {
  refuse_secrets_in_path(path);
  std::unique_ptr<Input> input = open_stream(path, {});
  const std::string encoding = take_byte_order_mark(*input).value_or(std::string(kUtf8));
  Buffer text;
  if (decode_to_utf8(std::move(input), encoding)->read(text, limit + 1) > limit) {
    throw Error(Cause::usage, fmt::format("{} is over the limit of {}", path, format_size(limit)));
  }
  if (!simdutf::validate_utf8(text.data(), text.size()))
    throw Error(Cause::usage, path + " is not UTF-8", "Save it as UTF-8.");
  return std::string(text.view());
}

std::string read_secret_file(const std::string& path) {
  // What names no file may be the secret itself.
  if (path != "-" && ::access(path.c_str(), F_OK) != 0)
    throw system_error("cannot read the file that is to hold the password or token", errno);
  std::string text = without_line_break(read_text_file(path, 32'000));
  if (text.empty() || text.find_first_of({"\n\0", 2}) != std::string::npos) {
    throw Error(Cause::usage, path + " must hold the secret alone, as one line of UTF-8");
  }
  return text;
}

std::optional<std::string> prompt_for_password(const std::string& account, const std::stop_token& stop) {
  if (::isatty(STDERR_FILENO) == 0) return std::nullopt;
  const Descriptor terminal(::open("/dev/tty", O_RDONLY | O_CLOEXEC));
  if (!terminal) return std::nullopt;
  const EchoOff echo_off(terminal.get());
  fmt::print(stderr, "Password for {}: ", account);
  Waiter waiter;
  waiter.obey(stop);
  waiter.wait(terminal.get(), POLLIN, kNoDeadline);
  std::string line(4 * kKiB, '\0');
  line.resize(static_cast<size_t>(std::max<ssize_t>(::read(terminal.get(), line.data(), line.size()), 0)));
  return without_line_break(std::move(line));
}

}  // namespace tablehaul
