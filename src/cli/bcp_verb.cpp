#include "cli/bcp_verb.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "cli/bcp_arguments.h"
#include "cli/console/report.h"
#include "cli/endpoints/databases.h"
#include "cli/endpoints/stores.h"
#include "cli/verbs/verbs.h"
#include "db/load/table_pattern.h"

namespace tablehaul {
namespace {

// As a SELECT has them, which is also how `out` would write them.
Schema columns_of_table(const Options& given, bool is_destination, const std::stop_token& stop) {
  Options options = given;
  options.selection.where = "1 = 0";
  const std::unique_ptr<Source> source = make_database_source(
      options.endpoints[is_destination ? 1 : 0], options, {.is_destination = is_destination}, stop);
  return source->open(source->plan(stop).units.front(), stop)->schema();
}

// The text of a field is for its column's type to interpret.
Schema without_types(const Schema& table) {
  Schema names;
  for (const Field& column : table) names.push_back({.name = column.name});
  return names;
}

void prepare_load(Options& options, const std::stop_token& stop) {
  const Schema table = columns_of_table(options, /*is_destination=*/true, stop);
  InputOptions& input = options.input;
  input.schema = input.format.value_or("").contains("native") ? table : without_types(table);
  if (input.format_file) {
    for (bcp::HostField& field : input.format_file->fields) {
      if (field.is_text()) field.declared.reset();
    }
  }
  for (const std::string& part : std::exchange(options.selection.table, {}))
    options.load.into.push_back(loading::TablePattern::escape(part));
  options.reject_style = {.limit_option = "-m", .file_option = "-e"};
  options.reject_style.spell = [table](const Reject& reject) {
    const auto column = std::ranges::find(table, reject.column, &Field::name);
    return fmt::format("#@ Row {}, Column {}: {} @#\n{}{}", reject.number,
                       column == table.end() ? 0 : column - table.begin() + 1, visible(reject.reason),
                       reject.text, reject.text.ends_with('\n') ? "" : "\n");
  };
}

void write_format(const BcpArguments& given, const Options& options, const std::stop_token& stop) {
  const Schema table = columns_of_table(options, /*is_destination=*/false, stop);
  const bcp::FormatFile format =
      given.has('n') || given.has('N')
          ? bcp::native_format(table, given.has('N'))
          : bcp::text_format(table, given.terminator('t'), given.terminator('r'), given.has('w'));
  const Location file = locate(given.value('f'), options);
  file.store->write_whole(file.key, write_format_file(format, given.has('x')), {}, stop);
}

void send_messages_to(const std::string& path, bool keeps_standard_output) {
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file || ::dup2(file.get(), STDERR_FILENO) < 0 ||
      (!keeps_standard_output && ::dup2(file.get(), STDOUT_FILENO) < 0))
    throw system_error("cannot write " + path, errno);
}

}  // namespace

int run_bcp(std::span<const Verb> verbs, std::span<const std::string> arguments,
            const std::stop_token& stop) {
  const auto start = std::chrono::steady_clock::now();
  const BcpArguments given = parse_bcp_arguments(arguments);
  if (given.has('v')) {
    fmt::print("BCP - tablehaul's bulk copy program for SQL Server.\nVersion: {}\n", TABLEHAUL_VERSION);
    return kExitComplete;
  }
  std::optional<Command> command = parse_command_line(verbs, given.for_copy());
  if (!command) return kExitComplete;
  Options& options = command->options;
  if (given.has('P') && !given.has('G')) options.password = given.value('P');
  const bool rows_go_to_standard_output =
      given.direction != "in" && (given.file == "-" || given.file == "/dev/stdout");
  if (given.has('o')) send_messages_to(given.value('o'), rows_go_to_standard_output);
  if (given.direction == "format") {
    write_format(given, options, stop);
    return kExitComplete;
  }
  if (given.direction == "in") prepare_load(options, stop);

  const bool prints = !options.json && !options.dry_run;
  std::FILE* const messages = rows_go_to_standard_output ? stderr : stdout;
  if (prints) std::fputs("\nStarting copy...\n", messages);
  std::fflush(messages);
  const VerbOutcome outcome = copy_and_report(options, stop);
  const auto elapsed = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  if (prints && outcome.rows) {
    std::fputs(
        fmt::format(
            "\n{} rows copied.\nClock Time (ms.) Total     : {:<6.0f} Average : ({:.1f} rows per sec.)\n",
            *outcome.rows, 1000 * elapsed, static_cast<double>(*outcome.rows) / elapsed)
            .c_str(),
        messages);
  }
  return outcome.exit_code;
}

}  // namespace tablehaul
