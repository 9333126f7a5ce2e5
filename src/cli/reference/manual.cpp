#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "cli/reference/reference.h"

namespace tablehaul {
namespace {

std::vector<std::string_view> verbs_of(const OptionGroup& group) {
  std::vector<std::string_view> names;
  for (const auto name : std::views::split(group.verbs, ' ')) names.emplace_back(name);
  return names;
}

std::string usage_of(const OptionSpec& spec) {
  return fmt::format("--{}{}{}", spec.name, spec.value_name.empty() ? "" : " ", spec.value_name);
}

// So that no line is taken for a request, and what is pasted from the page is what was written.
std::string in_roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char c : backslashed(text, "-\\")) {
    if (c == '\'') {
      escaped += "\\(aq";
    } else {
      escaped.append(1, c).append(c == '\n' ? "\\&" : "");
    }
  }
  return escaped;
}

void print_term(std::string_view term, std::string_view meaning) {
  fmt::print(".TP\n\\fB{}\\fR\n{}\n", in_roff(term), in_roff(meaning));
}

void print_command(const Verb& verb) {
  fmt::print(".SS {} {}\n{}\n", verb.name, fmt::join(std::views::keys(verb.operands), " "),
             in_roff(verb.help));
  for (const auto& [name, help] : verb.operands) print_term(name, help);
  if (!verb.examples.empty()) fmt::print(".PP\n.nf\n{}\n.fi\n", in_roff(verb.examples));
}

}  // namespace

void print_options_page() {
  fmt::print("# Options\n\n`make docs` writes this page from the program's own table of options.\n");
  for (const OptionGroup& group : option_groups()) {
    fmt::print("\n## {}\n\nFor `{}`.\n\n| Option | Meaning |\n|---|---|\n", group.title,
               fmt::join(verbs_of(group), "`, `"));
    for (const OptionSpec& spec : group.options)
      fmt::print("| `{}` | {} |\n", backslashed(usage_of(spec), "|"), backslashed(spec.help, "|"));
  }
}

void print_man_page(std::span<const Verb> verbs) {
  fmt::print(R"(.\" -*- coding: UTF-8 -*-
.TH TABLEHAUL 1 "" "tablehaul {}" "User Commands"
.nh
.ad l
.SH NAME
tablehaul \- {}
.SH SYNOPSIS
.B tablehaul
.I COMMAND OPERAND...
.RI [ OPTION ...]
.SH COMMANDS
)",
             TABLEHAUL_VERSION, kSummary);
  for (const Verb& verb : verbs) print_command(verb);
  fmt::print(".SH OPTIONS\n");
  for (const OptionGroup& group : option_groups()) {
    fmt::print(".SS {}\nFor {}.\n", in_roff(group.title), fmt::join(verbs_of(group), ", "));
    for (const OptionSpec& spec : group.options) print_term(usage_of(spec), spec.help);
  }
  fmt::print(".SH EXIT STATUS\n");
  print_term("0", "Complete.");
  print_term("1", "Failed or interrupted.");
  print_term("2", "Wrong usage.");
  print_term("3", "Complete, but for bad records that were rejected or discarded.");
  fmt::print(".SH ENVIRONMENT\n");
  print_term("TABLEHAUL_PASSWORD", "The database password, unless --password-file gives it.");
  print_term("SSL_CERT_FILE", "The authorities to trust, instead of the host's.");
  fmt::print(
      ".SH SEE ALSO\nThe manual is in share/doc/tablehaul, beside the bin folder that holds the program.\n");
}

}  // namespace tablehaul
