#include "cli/command_line.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>

#include "base/buffer.h"
#include "base/error.h"
#include "base/system.h"
#include "bytes/encoding_names.h"
#include "cli/reference/reference.h"

namespace tablehaul {
namespace {

void add_option(CLI::App& app, const OptionSpec& spec, const OptionGroup& group, Options& options) {
  const std::string flag = fmt::format("--{}", spec.name);
  const auto apply = [&options, &spec, &group](const std::string& value) {
    apply_option(group, spec, value, options);
  };
  const std::string help(spec.help);
  CLI::Option* option = spec.value_name.empty() ? app.add_flag_callback(
                                                      flag, [apply] { apply({}); }, help)
                                                : app.add_option(flag, CLI::callback_t(), help);
  if (!spec.value_name.empty()) {
    option->each([apply, option, &spec](const std::string& value) {
      if (!spec.may_repeat && option->count() > 1)
        throw Error(Cause::usage, fmt::format("--{} is given more than once", spec.name),
                    "Keep one of them.");
      apply(value);
    });
  }
  option->group(std::string(group.title))->type_name(std::string(spec.value_name));
  if (spec.value_name.empty()) option->trigger_on_parse();  // before a missing operand is an error
  if (spec.may_repeat) option->take_all();
}

// Only an option's name is ever shown: any other stray argument may be a password.
Error unexpected(const Verb& verb, const std::vector<std::string>& extras) {
  const std::string see_help = fmt::format("See tablehaul {} --help.", verb.name);
  const auto option = std::ranges::find_if(
      extras, [](const std::string& extra) { return extra.size() > 1 && extra[0] == '-'; });
  if (option == extras.end())
    return {Cause::usage, "there are too many arguments", "Quote any that holds spaces. " + see_help};
  const std::string typed = option->substr(0, option->starts_with("--") ? option->find('=') : 2);
  std::string remedy = see_help;
  size_t closest = 3;
  for (const OptionGroup& group : option_groups()) {
    for (const OptionSpec& spec : group.options) {
      size_t distance = edit_distance(typed.substr(2), spec.name);
      if (typed.size() > 5 && spec.name.contains(typed.substr(2))) distance = std::min<size_t>(distance, 2);
      if (!verb.takes(group) || distance >= closest) continue;
      closest = distance;
      remedy = fmt::format("Did you mean --{}?", spec.name);
    }
  }
  return {Cause::usage, fmt::format("{} has no option {}", verb.name, typed), remedy};
}

void print_reference(std::string_view kind, std::span<const Verb> verbs) {
  constexpr std::array<std::string_view, 4> kKinds{"man", "bash", "zsh", "fish"};
  constexpr std::array kPrinters{print_man_page, print_bash_completion, print_zsh_completion,
                                 print_fish_completion};
  if (kind.empty()) {
    print_options_page();
  } else {
    kPrinters.at(choose("kind of reference", kind, kKinds))(verbs);
  }
}

// CLI11 would take the next argument as the value of "--out-null=".
std::vector<std::string> split_empty_values(const std::vector<std::string>& arguments) {
  std::vector<std::string> split;
  for (const std::string& argument : arguments) {
    const bool is_empty_value = argument.starts_with("--") && argument.find('=') == argument.size() - 1;
    split.push_back(argument.substr(0, argument.size() - (is_empty_value ? 1 : 0)));
    if (is_empty_value) split.emplace_back();
  }
  return split;
}

}  // namespace

std::optional<Command> parse_command_line(std::span<const Verb> verbs, std::vector<std::string> arguments) {
  Options options;
  options.budget.threads = usable_cores();
  CLI::App app(std::string(kSummary), "tablehaul");
  app.set_version_flag("--version", "tablehaul " TABLEHAUL_VERSION);
  app.allow_extras()->require_subcommand(0, 1);
  CLI::App* reference = app.add_subcommand("reference")->group("");
  std::string reference_kind;
  reference->add_option("KIND", reference_kind, "man, bash, zsh or fish. The default is Markdown.");
  for (const Verb& verb : verbs) {
    CLI::App* command = app.add_subcommand(std::string(verb.name), std::string(verb.help));
    command->footer(std::string(verb.examples))->get_formatter()->enable_footer_formatting(false);
    for (const auto& [name, help] : verb.operands) {
      CLI::Option* operand = command->add_option(name, CLI::callback_t(), help)->required()->type_name("");
      operand->each([&](const std::string& text) { options.endpoints.push_back(text); });
      if (verb.takes_more_operands && name == verb.operands.back().first)
        operand->expected(1, -1)->allow_extra_args();
    }
    for (const OptionGroup& group : option_groups()) {
      for (const OptionSpec& spec : group.options) {
        if (verb.takes(group)) add_option(*command, spec, group, options);
      }
    }
  }

  try {
    arguments = split_empty_values(arguments);
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::Success& answer) {
    app.exit(answer);
    return std::nullopt;
  } catch (const CLI::ParseError& wrong) {
    if (!options.lists_encodings) throw Error(Cause::usage, wrong.what(), "Add --help to see the arguments.");
  }
  if (options.lists_encodings) {
    for (const std::vector<std::string>& names : list_encodings()) fmt::print("{}\n", fmt::join(names, " "));
    return std::nullopt;
  }
  if (reference->parsed()) {
    print_reference(reference_kind, verbs);
    return std::nullopt;
  }
  const auto verb = std::ranges::find_if(
      verbs, [&](const Verb& known) { return app.got_subcommand(std::string(known.name)); });
  if (verb == verbs.end())
    throw Error(Cause::usage, "the first argument must be a command", "See tablehaul --help.");
  if (app.remaining_size(true) > 0) throw unexpected(*verb, app.remaining(true));
  Buffer::set_heap_limit(options.budget.heap());
  return Command{.verb = &*verb, .options = std::move(options)};
}

}  // namespace tablehaul
