#include "cli/secrets.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <termios.h>

#include <cerrno>
#include <fstream>

#include "base/error.h"
#include "base/quantity.h"
#include "db/mssql/tds/wire.h"
#include "net/waiter.h"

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

std::string read_secret_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(32 * kKiB, '\0');
  if (!file.is_open() || file.read(text.data(), std::ssize(text)).bad())
    throw system_error("cannot read " + path, errno);
  if (file.good())
    throw Error(Cause::usage, path + " is over 32 KiB, which is too long for a password or token");
  text.resize(static_cast<size_t>(file.gcount()));
  if (text.starts_with("\xFF\xFE")) text = tds::from_utf16(text);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  text = without_line_break(std::move(text));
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
