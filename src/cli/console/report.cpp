#include "cli/console/report.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

namespace tablehaul {
namespace {

// A server's words and a table's names must not drive the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(text, [](char c) { return (c >= 0 && c < ' ') || c == '\x7F'; }, ' ');
  return text;
}

std::string over_progress() { return ::isatty(STDERR_FILENO) != 0 ? "\r\033[K" : ""; }

}  // namespace

void print_note(const std::string& text) {
  std::fputs((over_progress() + printable(text) + "\n").c_str(), stderr);
}

Error as_error(const std::exception& failure) {
  if (const auto* error = dynamic_cast<const Error*>(&failure)) return *error;
  if (dynamic_cast<const std::bad_alloc*>(&failure) != nullptr) {
    return {Cause::io, "out of memory", "Lower --memory to what this machine can give."};
  }
  return {Cause::io, failure.what()};
}

int exit_code_of(const Error& failure) { return failure.cause() == Cause::usage ? 2 : 1; }

int report_failure(const Error& failure) {
  std::string text = over_progress() + "tablehaul: error: " + printable(failure.what()) + "\n";
  for (const std::string& line : failure.details()) text += "    " + printable(line) + "\n";
  if (!failure.remedy().empty()) text += "  " + failure.remedy() + "\n";
  std::fputs(text.c_str(), stderr);
  return exit_code_of(failure);
}

Json to_json(const Error& failure) {
  Json json{{"cause", name_of(failure.cause())},
            {"message", failure.what()},
            {"remedy", failure.remedy()},
            {"retry_may_help", failure.retry_may_help()}};
  if (!failure.details().empty()) json["details"] = failure.details();
  return json;
}

void print_failure_as_json(const Error& failure) {
  print_json(stdout, {{"status", "failed"}, {"error", to_json(failure)}});
}

double rounded_seconds(double seconds) { return std::round(seconds * 1000) / 1000; }

void print_json(std::FILE* stream, const Json& json) {
  std::fputs((json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n").c_str(), stream);
}

}  // namespace tablehaul
