#include "cli/bcp_arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/error.h"
#include "base/system.h"
#include "bytes/encoding_names.h"
#include "db/mssql/tds/wire.h"
#include "db/selection.h"
#include "format/delimited/dialect.h"
#include "table/sql_tokens.h"

namespace tablehaul {
namespace {

constexpr std::string_view kSwitches = "cwnNxkEqTGuvDR";
constexpr std::string_view kWithValue = "SdUPYHJKlaACtrfFLbmehioVz";
constexpr const char* kUsage =
    "Write it as bcp TABLE in|out FILE -c …, bcp \"QUERY\" queryout FILE -c …, or bcp TABLE format nul -f "
    "FILE -c ….";

using Arguments = std::vector<std::string>;

void refuse_unless(bool condition, const std::string& problem, const std::string& remedy = "") {
  if (!condition) throw Error(Cause::usage, problem, remedy);
}

void check_flags(const BcpArguments& given) {
  refuse_unless(!given.has('D'), "-D is not supported, since bcp connects without ODBC here",
                "Give -S the server itself, or use tablehaul copy with odbc:DSN=….");
  refuse_unless(!given.has('R'), "-R is not supported: regional formats round and drop values");
  refuse_unless(!given.has('i'), "-i is not supported, since there are no prompts to answer",
                "Give -c, -w, -n, -N or -f.");
  refuse_unless(!given.has('z'), "-z is not supported: vectors travel as JSON text");
  refuse_unless(parse_unsigned(given.value('V', "100")) >= uint64_t{100},
                "-V below 100 is not supported: it turns dates and times into text");
  refuse_unless(to_lower(given.value('C')) != "raw", "-C RAW is not supported",
                "Give the columns' code page, such as -C 1252, which leaves their bytes as they are.");
  refuse_unless(!given.has('G') || !given.has('U'), "-G with -U, an Entra password, is not supported",
                "Sign in with az login and give -G alone, or give -G with a token file as -P.");
  const auto formats =
      std::ranges::count_if(std::string_view("cwnN"), [&](char flag) { return given.has(flag); });
  const bool writes_format = given.direction == "format";
  refuse_unless(formats <= 1, "give only one of -c, -w, -n and -N");
  refuse_unless(formats == 1 || (given.has('f') && !writes_format),
                "give -c, -w, -n, -N or a format file, since bcp's prompts for each field are not supported");
  refuse_unless(!writes_format || given.has('f'), "format needs -f, to name the format file");
  refuse_unless(!given.has('x') || given.has('f'), "-x goes with format and -f");
  refuse_unless(!given.format().contains("native") || given.has('f') || (!given.has('t') && !given.has('r')),
                "-t and -r are not supported with -n or -N", "Put the terminators in a format file.");
  refuse_unless(!given.has('d') || given.direction == "queryout" || given.table().size() < 3,
                "-d cannot go with a name of three parts");
  refuse_unless(!given.has('b') || !to_lower(given.value('h')).contains("rows_per_batch"),
                "-b cannot go with the hint ROWS_PER_BATCH");
}

void add_hints(const std::string& text, Arguments& arguments) {
  const std::vector<SqlToken> tokens = tokenise_sql(text);
  bool locks = false;
  bool checks = false;
  for (const std::vector<SqlToken>& hint : split_sql_list(tokens)) {
    if (hint.empty()) continue;
    const std::string name = to_lower(hint.front().text.substr(0, hint.front().text.find('=')));
    locks |= name == "tablock";
    checks |= name == "check_constraints";
    if (name == "fire_triggers") arguments.emplace_back("--fire-triggers");
    if (name == "order" && hint.size() > 3)
      arguments.insert(arguments.end(),
                       {"--order", std::string(hint[2].written.begin(), hint.back().written.begin())});
    // The last two only tell the optimiser what to expect.
    refuse_unless(std::ranges::contains(std::array{"tablock", "check_constraints", "fire_triggers",
                                                   "rows_per_batch", "kilobytes_per_batch"},
                                        name)
                      ? hint.size() == 1 || name.ends_with("batch")
                      : name == "order" && hint.size() > 3,
                  fmt::format("-h has no hint {}",
                              excerpt(std::string(hint.front().written.begin(), hint.back().written.end()))),
                  "Separate hints with commas.");
  }
  arguments.insert(arguments.end(),
                   {"--tablock", locks ? "yes" : "no", "--check-constraints", checks ? "yes" : "no"});
}

// A long option cannot overrule what bcp's own arguments have been translated to.
void refuse_decided_options(const Arguments& own_options, const Arguments& translated) {
  const auto name_of = [](std::string_view argument) { return argument.substr(0, argument.find('=')); };
  // The first ending that fits says what decides the option.
  constexpr auto kDeciders = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"--mode", "its direction: in appends, and out replaces"},
       {"--table", "its first argument"},
       {"--query", "its first argument"},
       {"-format-file", "-f"},
       {"-format", "-c, -w, -n or -N"},
       {"-delimiter", "-t"},
       {"-row-terminator", "-r"},
       {"-encoding", "-C"},
       {"-token-file", "-P"},
       {"--first-row", "-F"},
       {"--last-row", "-L"},
       {"--max-rejects", "-m"},
       {"--rejects", "-e"},
       {"--keep-nulls", "-k"},
       {"--keep-identity", "-E"},
       {"--batch-size", "-b"},
       {"--in-decimal-mark", "its formats, which have a point"},
       {"--order", "-h"},
       {"--tablock", "-h"},
       {"--check-constraints", "-h"}});
  for (const std::string& argument : own_options) {
    const std::string_view name = name_of(argument);
    if (!name.starts_with("--") || !std::ranges::contains(translated, name, name_of)) continue;
    for (const auto& [ending, decider] : kDeciders)
      refuse_unless(!name.ends_with(ending), fmt::format("bcp decides {} by {}", name, decider),
                    fmt::format("Leave {} out, or use tablehaul copy.", name));
  }
}

std::string as_hex(std::string_view bytes) {
  return fmt::format("0x{:02x}",
                     fmt::join(std::span(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()), ""));
}

}  // namespace

BcpArguments parse_bcp_arguments(std::span<const std::string> arguments) {
  BcpArguments given;
  Arguments operands;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const std::string& argument = arguments[index];
    const auto is_flag = [&](size_t at) {
      return at < arguments.size() && arguments[at].size() > 1 && arguments[at][0] == '-' &&
             std::isalpha(static_cast<uint8_t>(arguments[at][1])) != 0;
    };
    if (argument.starts_with("--") && operands.size() == 3) {
      given.own_options.push_back(argument);
      if (!argument.contains('=') && index + 1 < arguments.size() && !arguments[index + 1].starts_with('-'))
        given.own_options.push_back(arguments[++index]);
    } else if (!is_flag(index)) {
      operands.push_back(argument);
    } else if (const char flag = argument[1]; kSwitches.contains(flag) && argument.size() == 2) {
      given.flags[flag];
    } else {
      // Only the flag's letter is ever shown: the rest may be a password.
      refuse_unless(
          kWithValue.contains(flag),
          fmt::format("bcp has no flag -{}{}", flag, kSwitches.contains(flag) ? " that takes a value" : ""),
          "docs/bcp.md lists them.");
      const bool stands_alone =
          argument.size() == 2 && (index + 1 == arguments.size() ||
                                   (flag == 'P' ? arguments[index + 1].size() == 2 && is_flag(index + 1)
                                                : arguments[index + 1].starts_with("-P")));
      refuse_unless(!stands_alone || flag == 'P', fmt::format("-{} needs a value", flag));
      given.flags[flag == 'A' ? 'a' : flag] =
          stands_alone || argument.size() > 2 ? argument.substr(2) : arguments[++index];
    }
  }
  if (given.has('v')) return given;
  refuse_unless(
      operands.size() == 3,
      operands.size() < 3 ? "bcp needs a table, a direction and a file" : "there are too many arguments",
      kUsage);
  given.object = operands[0];
  given.direction = to_lower(operands[1]);
  given.file = operands[2];
  refuse_unless(std::ranges::contains(std::array{"in", "out", "queryout", "format"}, given.direction),
                "the second argument must be in, out, queryout or format", kUsage);
  check_flags(given);
  return given;
}

void hide_bcp_password(std::span<char*> arguments) {
  bool is_next = false;
  for (char* argument : arguments) {
    const std::string_view text(argument);
    const size_t kept = is_next ? 0 : text.starts_with("-P") ? 2 : text.size();
    is_next = !is_next && text == "-P";
    std::memset(argument + kept, '*', text.size() - kept);
  }
}

std::vector<std::string> BcpArguments::table() const {
  // With -q, the whole name may be in one pair of quotes.
  const bool is_whole =
      has('q') && object.size() > 2 && object.starts_with('"') && object.find('"', 1) == object.size() - 1;
  return split_names(is_whole ? object.substr(1, object.size() - 2) : object, '.');
}

std::string BcpArguments::endpoint() const {
  std::string text;
  const auto add = [&](std::string_view name, const std::string& setting) {
    text += fmt::format("{}={};", name, enclose(setting, '{', '}'));
  };
  add("Server", value('S', environment("SQLCMDSERVER").value_or("localhost")));
  const bool names_database = direction != "queryout" && table().size() == 3;
  if (names_database || has('d')) add("Database", names_database ? table().front() : value('d'));
  if (has('T')) add("Authentication", "kerberos");
  if (has('G')) add("Authentication", has('P') ? "access_token" : "entra");
  refuse_unless(has('T') || has('G') || has('U'), "give -U with a login, -T for Kerberos, or -G for Entra");
  if (has('Y'))
    add("Encrypt", std::array{"strict", "mandatory", "optional"}.at(
                       choose("value of -Y", value('Y'), std::array<std::string_view, 3>{"s", "m", "o"})));
  if (has('u')) add("TrustServerCertificate", "true");
  for (const auto& [flag, name] : std::map<char, std::string_view>{{'U', "User"},
                                                                   {'H', "HostNameInCertificate"},
                                                                   {'J', "ServerCertificate"},
                                                                   {'K', "ApplicationIntent"},
                                                                   {'l', "LoginTimeout"}}) {
    if (has(flag)) add(name, value(flag));
  }
  // bcp takes more than any server gives.
  if (has('a'))
    add("PacketSize", std::to_string(std::min<uint64_t>(parse_unsigned(value('a')).value_or(0), 32'767)));
  return text;
}

std::string BcpArguments::format() const {
  return has('w') ? "bcp-wide" : has('n') ? "bcp-native" : has('N') ? "bcp-native-wide" : "bcp";
}

std::string BcpArguments::terminator(char flag) const {
  const std::string text = value(flag, flag == 't' ? "\\t" : "\\n");
  const std::string bytes = parse_dialect_bytes(text);
  const bool is_utf16 =
      has('w') && to_lower(text).starts_with("0x") && bytes.size() % 2 == 0 && bytes.ends_with('\0');
  return is_utf16 ? tds::from_utf16(bytes) : bytes;
}

std::optional<std::string> BcpArguments::encoding() const {
  if (!has('C') || has('w')) return std::nullopt;
  const std::string name = to_lower(value('C'));
  return checked_encoding(name == "acp" ? "cp1252" : name == "oem" ? "cp437" : name);
}

std::vector<std::string> BcpArguments::for_copy() const {
  const bool loads = direction == "in";
  const std::string side = loads ? "--in-" : "--out-";
  // A name that starts with a hyphen is no option.
  const std::string path = file.size() > 1 && file.starts_with('-') ? "./" + file : file;
  Arguments arguments{"copy",   loads ? path : endpoint(),   loads ? endpoint() : path, "--quiet",
                      "--mode", loads ? "append" : "replace"};
  const auto add = [&](const std::string& option, const std::string& setting) {
    arguments.push_back(option + "=" + setting);
  };
  if (direction == "queryout") {
    add("--query", object);
  } else {
    std::vector<std::string> name = table();
    if (name.size() == 3) name.erase(name.begin());
    std::erase(name, "");
    add("--table", Quoting{.open = '[', .close = ']'}.names(name, "."));
  }
  if (has('f') && direction != "format") {
    add(loads ? "--format-file" : "--out-format-file", value('f'));
  } else {
    add(side + "format", format());
    if (has('t')) add(side + "delimiter", as_hex(terminator('t')));
    // On reading, \n also matches CR LF, unless it is given in hex.
    if (has('r'))
      add(side + "row-terminator", value('r').starts_with("0x") || value('r').starts_with("0X")
                                       ? as_hex(terminator('r'))
                                       : value('r'));
  }
  if (encoding()) add(side + "encoding", encoding().value_or(""));
  if (has('G') && has('P')) add(loads ? "--into-access-token-file" : "--access-token-file", value('P'));
  for (const auto& [flag, option] : std::map<char, std::string>{
           {'F', "--first-row"}, {'L', "--last-row"}, {'m', "--max-rejects"}, {'e', "--rejects"}}) {
    if (has(flag) && value(flag) != "0") add(option, value(flag));
  }
  if (loads) {
    add("--keep-nulls", has('k') ? "yes" : "no");
    add("--keep-identity", has('E') ? "yes" : "no");
    add("--in-decimal-mark", ".");
    if (has('b') && value('b') != "0")
      arguments.insert(arguments.end(), {"--commit-batches", "--batch-size", value('b')});
    add_hints(value('h'), arguments);
  }
  refuse_decided_options(own_options, arguments);
  std::ranges::copy(own_options, std::back_inserter(arguments));
  return arguments;
}

}  // namespace tablehaul
