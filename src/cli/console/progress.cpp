#include "cli/console/progress.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>

#include "base/quantity.h"
#include "base/system.h"

namespace tablehaul {
namespace {

using namespace std::chrono_literals;

size_t terminal_width() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void show_progress(const std::stop_token& stop, const Progress::Line& line_after) {
  const bool is_live = ::isatty(STDERR_FILENO) != 0 && environment("TERM") != "dumb";
  const auto start = std::chrono::steady_clock::now();
  bool has_shown = false;
  for (std::chrono::milliseconds pause = is_live ? 200ms : 5s; sleep_for(pause, stop);
       pause = is_live ? 200ms : 30s) {
    const std::string line = line_after(std::chrono::steady_clock::now() - start);
    std::fputs((is_live ? "\r" + line.substr(0, terminal_width() - 1) + "\033[K" : line + "\n").c_str(),
               stderr);
    has_shown = true;
  }
  if (is_live && has_shown) std::fputs("\r\033[K", stderr);
}

}  // namespace

Progress::Progress(Line line) : thread_(show_progress, std::move(line)) {}

std::string what_is_left(uint64_t done, uint64_t expected, std::chrono::duration<double> elapsed) {
  if (done == 0 || expected <= done) return "";
  const double more = static_cast<double>(expected - done) / static_cast<double>(done);
  return fmt::format(", {}%, {} left", 100 * done / expected, format_duration(elapsed * more));
}

std::string progress_line(const Tally& tally, std::chrono::duration<double> elapsed) {
  const uint64_t rows = tally.rows;
  if (rows == 0) return fmt::format("waiting for rows, {}", format_duration(elapsed));
  const double rate = static_cast<double>(rows) / elapsed.count();
  return fmt::format("{}, {}, {} rows/s{}", format_count(rows, "row"), format_size(tally.bytes),
                     format_count(static_cast<uint64_t>(rate)),
                     what_is_left(rows, tally.estimated_rows, elapsed));
}

}  // namespace tablehaul
