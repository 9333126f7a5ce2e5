#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/reference/reference.h"

namespace tablehaul {
namespace {

// An option, and what a shell can offer as its value. The value's name tells which.
struct Completion {
  std::string name;
  std::string_view value_name;
  std::string_view help;  // its first sentence
  bool may_repeat = false;

  bool takes_path() const { return value_name == "PATH" || value_name == "FILE" || value_name == "FOLDER"; }

  // Separated by spaces.
  std::string choices() const {
    std::string words(value_name.contains('|') ? value_name : "");
    std::ranges::replace(words, '|', ' ');
    return words;
  }
};

std::string_view first_sentence(std::string_view help) {
  help = help.substr(0, help.find(". "));
  return help.substr(0, help.size() - (help.ends_with('.') ? 1 : 0));
}

std::vector<Completion> completions_of(const Verb& verb) {
  std::vector<Completion> completions{{.name = "help", .help = "Show the operands and options"}};
  for (const OptionGroup& group : option_groups()) {
    if (!verb.takes(group)) continue;
    for (const OptionSpec& spec : group.options)
      completions.push_back({spec.name, spec.value_name, first_sentence(spec.help), spec.may_repeat});
  }
  return completions;
}

std::string in_zsh(std::string_view text) { return '"' + backslashed(text, R"("\$`)") + '"'; }
std::string in_fish(std::string_view text) { return '"' + backslashed(text, R"("\$)") + '"'; }

std::string zsh_spec(const Completion& option) {
  const std::string flag = fmt::format("{}--{}", option.may_repeat ? "*" : "", option.name);
  const std::string help = backslashed(option.help, R"([]\)");
  if (option.value_name.empty()) return fmt::format("{}[{}]", flag, help);
  const std::string choices = option.choices();
  const std::string words = choices.empty() ? " " : fmt::format("({})", choices);
  return fmt::format("{}=[{}]:{}:{}", flag, help, backslashed(option.value_name, ":"),
                     option.takes_path() ? "_files" : words);
}

}  // namespace

void print_bash_completion(std::span<const Verb> verbs) {
  // With no reply, "-o default" offers files. Bash makes a word of the = in --name=value.
  fmt::print(R"(_tablehaul() {{
  local word=$2 before=$3 words=
  if [[ $before == = ]]; then before=${{COMP_WORDS[COMP_CWORD - 2]}}; fi
  case $COMP_CWORD:${{COMP_WORDS[1]}}:$before:$word in
)");
  std::vector<std::string_view> names;
  for (const Verb& verb : verbs) names.push_back(verb.name);
  fmt::print("    1:*) words='{} --help --version' ;;\n", fmt::join(names, " "));
  for (const Verb& verb : verbs) {
    std::vector<std::string> flags;
    for (const Completion& option : completions_of(verb)) {
      flags.push_back("--" + option.name);
      if (!option.choices().empty())
        fmt::print("    *:{}:--{}:*) words='{}' ;;\n", verb.name, option.name, option.choices());
    }
    fmt::print("    *:{}:*:-*) words='{}' ;;\n", verb.name, fmt::join(flags, " "));
  }
  fmt::print(R"(  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _tablehaul tablehaul
)");
}

void print_zsh_completion(std::span<const Verb> verbs) {
  fmt::print("#compdef tablehaul\n\nlocal -a verbs=(\n");
  for (const Verb& verb : verbs)
    fmt::print("  {}\n", in_zsh(fmt::format("{}:{}", verb.name, first_sentence(verb.help))));
  fmt::print(R"()
if (( CURRENT == 2 )); then
  _describe command verbs
  return
fi
shift words
(( CURRENT-- ))
case $words[1] in
)");
  for (const Verb& verb : verbs) {
    fmt::print("  {}) _arguments \\\n", verb.name);
    for (const Completion& option : completions_of(verb)) fmt::print("    {} \\\n", in_zsh(zsh_spec(option)));
    fmt::print("    '*:operand:_files' ;;\n");
  }
  fmt::print("esac\n");
}

void print_fish_completion(std::span<const Verb> verbs) {
  fmt::print(R"(function __tablehaul_verb_is
    set -l words (commandline -opc)
    test "$words[2]" = "$argv[1]"
end
)");
  for (const Verb& verb : verbs) {
    fmt::print("complete -c tablehaul -n __fish_use_subcommand -f -a {} -d {}\n", verb.name,
               in_fish(first_sentence(verb.help)));
    for (const Completion& option : completions_of(verb)) {
      const std::string value = option.takes_path() ? " -r" : " -x -a " + in_fish(option.choices());
      fmt::print("complete -c tablehaul -n '__tablehaul_verb_is {}' -l {}{} -d {}\n", verb.name, option.name,
                 option.value_name.empty() ? "" : value, in_fish(option.help));
    }
  }
}

}  // namespace tablehaul
