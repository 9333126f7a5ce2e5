#include "cli/options/options.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/url.h"

namespace tablehaul {
namespace {

std::vector<OptionGroup> declare_options() {
  std::vector<OptionGroup> groups = common_option_groups();
  for (const std::vector<OptionGroup>& more :
       {record_option_groups(), recode_option_groups(), load_option_groups(), redshift_option_groups()})
    groups.insert(std::ranges::find(groups, "Losses", &OptionGroup::title), more.begin(), more.end());
  std::ranges::move(job_option_groups(groups), std::back_inserter(groups));
  return groups;
}

}  // namespace

std::span<const OptionGroup> option_groups() {
  static const std::vector<OptionGroup> kGroups = declare_options();
  return kGroups;
}

void apply_option(const OptionGroup& group, const OptionSpec& spec, const std::string& value,
                  Options& options) {
  options.given[group.goes] = "--" + spec.name;
  options.typed.emplace_back(spec.name, value);
  try {
    spec.apply(options, value);
  } catch (const Error& wrong) {
    // After an unset variable, an option takes the next argument, which may be an endpoint.
    const char* problem =
        mask_secrets(value) == value ? wrong.what() : "its value is wrong, and seems to hold a secret";
    throw Error(Cause::usage, fmt::format("--{}: {}", spec.name, problem), wrong.remedy());
  }
}

std::string_view name_of(Mode mode) { return kModeNames.at(static_cast<size_t>(mode)); }

}  // namespace tablehaul
