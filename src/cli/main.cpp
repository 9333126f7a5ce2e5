#include <algorithm>

#include "base/url.h"
#include "cli/command_line.h"
#include "cli/report.h"
#include "cli/signals.h"
#include "cli/verbs.h"

namespace tablehaul {
namespace {

std::vector<Verb> declare_verbs() {
  return {
      {.name = "copy",
       .help = "Copy a table, or a query's rows, to a file or a dataset.",
       .operands = {{"SRC",
                     "mssql://user@host/database, a JDBC or ADO.NET string, postgres://… or sqlite:PATH."},
                    {"DST", "A path, s3://bucket/key or - for standard output. End it in / for a dataset."}},
       .examples =
           "Examples:\n"
           "  tablehaul copy mssql://etl@db1/sales s3://lake/orders/ --table dbo.orders --out-format escaped "
           "--split-rows 10M\n"
           "  tablehaul copy postgres://etl@db2/shop items.csv.gz --query 'SELECT id, name FROM items'",
       .run = run_copy_verb},
      {.name = "doctor",
       .help = "Test a connection step by step: DNS, TCP, TLS, login and permission.",
       .operands = {{"URL", "A database, or a folder that a copy would write to."}},
       .examples = "Examples:\n"
                   "  tablehaul doctor mssql://etl@db1/sales --table dbo.orders\n"
                   "  tablehaul doctor s3://lake/orders/",
       .run = run_doctor_verb},
  };
}

// Copies the arguments, and stars out their secrets where `ps` would show them.
std::vector<std::string> take_arguments(std::span<char*> given) {
  std::vector<std::string> arguments(given.begin(), given.end());
  for (char* argument : given) std::ranges::copy(mask_secrets(argument), argument);
  return arguments;
}

}  // namespace
}  // namespace tablehaul

int main(int argc, char** argv) {
  using namespace tablehaul;
  try {
    const std::vector<Verb> verbs = declare_verbs();
    const std::optional<Command> command = parse_command_line(verbs, take_arguments({argv + 1, argv + argc}));
    const int exit_code = command ? command->verb->run(command->options, handle_signals()) : kExitComplete;
    if (std::fflush(stdout) != 0) throw system_error("cannot write to standard output", errno);
    return exit_code;
  } catch (const std::exception& failure) {
    return report_failure(as_error(failure));
  }
}
