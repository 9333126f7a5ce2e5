#include "warehouse/teradata/scripts.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "table/sql_tokens.h"

namespace tablehaul::teradata {
namespace {

const std::string& on_one_line(const std::string& text, std::string_view what) {
  if (std::ranges::any_of(text, [](char c) { return c >= 0 && c < ' '; }))
    throw Error(Cause::usage,
                fmt::format("{} holds a control character, which a Teradata script cannot", what));
  return text;
}

std::string literal(const std::string& text) { return enclose(text, '\'', '\''); }

// Bare where that is safe, as older versions need it.
std::string logon_word(const std::string& text, std::string_view what) {
  const bool is_plain =
      !text.empty() &&
      to_lower(on_one_line(text, what)).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_$#*") ==
          std::string::npos;
  return is_plain ? text : enclose(text, '"', '"');
}

// For FastExport, & starts the name of a variable, even in quotes.
std::string without_variables(std::string text) {
  for (size_t at = 0; (at = text.find('&', at)) != std::string::npos; at += 2) text.insert(at, "&");
  return text;
}

std::string in_database(const Settings& settings, std::vector<std::string> name) {
  if (name.size() == 1 && !settings.database.empty()) name.insert(name.begin(), settings.database);
  return on_one_line(kDoubleQuotes.names(name, "."), "a name");
}

std::string log_table(const Settings& settings, const Export& job) {
  return in_database(settings, settings.log_table.empty() ? std::vector{"tablehaul_" + job.run}
                                                          : split_names(settings.log_table, '.'));
}

// On one line and without comments, so that no part of it can pass for a command of the script's.
std::string one_statement(std::string_view sql) {
  std::vector<SqlToken> tokens = tokenise_sql(sql);
  while (!tokens.empty() && tokens.back().is(";")) tokens.pop_back();
  std::string line;
  for (const char* last_end = sql.data(); const SqlToken& token : tokens) {
    if (token.is(";") || (line.empty() && token.written.starts_with('.')))
      throw Error(Cause::usage,
                  "an export from Teradata takes one SELECT, and no other statement or command");
    line.append(line.empty() || token.written.data() == last_end ? "" : " ").append(token.written);
    last_end = token.written.end();
  }
  return on_one_line(line, "the query");
}

}  // namespace

std::string select_for(const Settings& settings, const Selection& selection,
                       const std::vector<std::string>& columns) {
  if (selection.table.empty()) return one_statement(selection.query);
  Selection chosen = selection;
  chosen.columns = columns;
  if (chosen.table.size() == 1 && !settings.database.empty())
    chosen.table.insert(chosen.table.begin(), settings.database);
  return one_statement(select_statement(chosen, kDoubleQuotes));
}

std::string fastexport_script(const Settings& settings, const Export& job) {
  std::string script = fmt::format(".LOGTABLE {};\n.DATEFORM INTEGERDATE;\n", log_table(settings, job));
  if (!settings.mechanism.empty()) script += fmt::format(".LOGMECH {};\n", settings.mechanism);
  script += fmt::format(".LOGON {}/{},{};\n", settings.host, logon_word(settings.user, "the user"),
                        logon_word(settings.password.value_or(""), "the password"));
  if (!settings.database.empty())
    script += fmt::format("DATABASE {};\n", on_one_line(kDoubleQuotes.name(settings.database), "a name"));
  script += fmt::format(
      ".BEGIN EXPORT SESSIONS {} DECIMALDIGITS 38{};\n.EXPORT OUTFILE {} MODE INDICATOR FORMAT "
      "FASTLOAD;\n{};\n.END EXPORT;\n.LOGOFF;\n",
      settings.sessions, settings.encrypts ? " DATAENCRYPTION ON" : "",
      job.path.find_first_of(" ';") == std::string::npos ? job.path : literal(job.path), job.select);
  return without_variables(std::move(script));
}

std::string tpt_job(const Settings& settings, const Export& job) {
  std::string more;
  if (!settings.mechanism.empty()) more += fmt::format("LogonMech = {},\n    ", literal(settings.mechanism));
  if (!settings.database.empty())
    more += fmt::format("WorkingDatabase = {},\n    ", literal(on_one_line(settings.database, "a name")));
  // The Export operator is FastExport, which takes no large objects.
  if (!job.has_large_values) more += fmt::format("MaxSessions = {},\n    ", settings.sessions);
  return fmt::format(
      "USING CHARACTER SET UTF8\nDEFINE JOB tablehaul_{}\n(\n"
      "  APPLY TO OPERATOR ($FILE_WRITER ATTRIBUTES (\n    FileName = {},\n    Format = 'Formatted',\n    "
      "IndicatorMode = 'Yes',\n    OpenMode = 'Write'))\n"
      "  SELECT * FROM OPERATOR (${} ATTRIBUTES (\n    TdpId = {},\n    UserName = {},\n    UserPassword = "
      "@SourceUserPassword,\n    {}"
      "DataEncryption = '{}',\n    DateForm = 'integerDate',\n    MaxDecimalDigits = 38,\n    SelectStmt = "
      "{}));\n);\n",
      job.run, literal(job.path), job.has_large_values ? "SELECTOR" : "EXPORT", literal(settings.host),
      literal(on_one_line(settings.user, "the user")), more, settings.encrypts ? "On" : "Off",
      literal(job.select + ";"));
}

std::string tpt_variables(const Settings& settings) {
  return fmt::format("SourceUserPassword = {}\n",
                     literal(on_one_line(settings.password.value_or(""), "the password")));
}

std::vector<std::string> spellings_of_password(const Settings& settings) {
  const std::string password = settings.password.value_or("");
  const auto inside = [](const std::string& quoted) { return quoted.substr(1, quoted.size() - 2); };
  const std::string in_logon = inside(enclose(password, '"', '"'));
  return {without_variables(in_logon), in_logon, inside(literal(password)), password};
}

std::optional<uint64_t> rows_in_log(std::string_view line) {
  const std::string lower = to_lower(line);
  if (const size_t at = lower.find(" total records written to output file"); at != std::string::npos) {
    const std::string_view before = trim(line.substr(0, at));
    return parse_unsigned(before.substr(before.find_last_not_of("0123456789") + 1));
  }
  const size_t at = lower.find("total rows exported:");
  return at == std::string::npos ? std::nullopt : parse_unsigned(trim(line.substr(lower.find(':', at) + 1)));
}

}  // namespace tablehaul::teradata
