#include "cli/jobs/job_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/system.h"
#include "cli/options/option_values.h"
#include "cli/secrets.h"

namespace tablehaul {
namespace {

using Names = std::vector<std::string>;

constexpr auto kSqlKeys =
    std::to_array<std::string_view>({"before", "after", "source-before", "source-after"});
constexpr auto kJobKeys =
    std::to_array<std::string_view>({"name", "connections", "source", "destination", "journal", "include",
                                     "exclude", "parallel", "memory", "threads", "defaults", "tables"});
constexpr auto kTableKeys = std::to_array<std::string_view>({"verb", "source", "destination", "verify"});
// The job or its command line decides these.
constexpr auto kNotForTables = std::to_array<std::string_view>(
    {"parallel", "memory", "threads", "json", "quiet", "dry-run", "restart", "shard"});
constexpr std::array<std::string_view, 3> kVerbs{"copy", "recode", "manifest"};

Names joined(const auto& first, const auto& second) {
  Names names(first.begin(), first.end());
  names.insert(names.end(), second.begin(), second.end());
  return names;
}

Names table_keys_for(std::string_view verb) {
  Names names = joined(kTableKeys, kSqlKeys);
  for (const OptionGroup& group : option_groups()) {
    for (const OptionSpec& spec : group.options) {
      if (group.verbs.contains(verb) && !std::ranges::contains(kNotForTables, spec.name))
        names.push_back(spec.name);
    }
  }
  return names;
}

// YAML ends a value at a comma in braces, so what it takes for a name may be the rest of a password.
std::string shown_name(const std::string& name) {
  return name.find_first_of("@:;=") == std::string::npos ? excerpt(name) : "…";
}

class Parser {
 public:
  explicit Parser(std::string path) : path_(std::move(path)) {}

  JobFile parse(const YAML::Node& root) {
    check_keys(root, joined(kJobKeys, kSqlKeys));
    if (const YAML::Node connections = root["connections"]) {
      check_keys(connections, {});
      for (const auto& entry : connections) connections_[entry.first.Scalar()] = text_of(entry.second);
    }
    JobFile job;
    for (const auto& entry : root) {
      const std::string& key = entry.first.Scalar();
      if (key == "connections" || key == "defaults" || key == "tables") continue;
      job.own.push_back(setting_of(entry.first, entry.second));
      if (key == "source" || key == "destination") job.defaults.push_back(job.own.back());
    }
    job.name = fmt::to_string(fmt::join(job.values_of("name"), " "));
    if (job.name.empty() || job.name.size() > 40 ||
        job.name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos)
      refuse(root["name"] ? root["name"] : root,
             "a job needs a name, of at most 40 small letters, digits and hyphens",
             "Its progress is kept under that name, so give each job its own.");
    std::string verb = "copy";
    if (root["defaults"])
      std::ranges::move(settings_of(root["defaults"], verb), std::back_inserter(job.defaults));
    if (root["tables"]) job.tables = entries_of(root["tables"], verb);
    if (job.tables.empty() && job.values_of("include").empty())
      refuse(root, "the job has no tables", "List them under tables, or give a pattern as include.");
    return job;
  }

  [[noreturn]] void refuse(const YAML::Mark& mark, const std::string& problem,
                           const std::string& remedy = "") const {
    throw Error(Cause::usage, fmt::format("{}: {}", place_of(mark), problem), remedy);
  }

 private:
  std::string place_of(const YAML::Mark& mark) const {
    return fmt::format("{}, line {}", path_, std::max(mark.line, 0) + 1);
  }

  [[noreturn]] void refuse(const YAML::Node& node, const std::string& problem,
                           const std::string& remedy = "") const {
    refuse(node.Mark(), problem, remedy);
  }

  static std::string suggest(const std::string& typed, const Names& known) {
    const auto closest = std::ranges::min_element(
        known, {}, [&](const std::string& name) { return edit_distance(to_lower(typed), name); });
    return closest != known.end() &&
                   edit_distance(to_lower(typed), *closest) <= std::max<size_t>(2, typed.size() / 3)
               ? fmt::format("Did you mean {}?", *closest)
               : "";
  }

  // With no `known`, any will do.
  void check_keys(const YAML::Node& map, const Names& known) const {
    if (!map.IsMap()) refuse(map, "this must be keys with values, such as name: value");
    std::set<std::string> seen;
    for (const auto& entry : map) {
      const std::string& key = entry.first.Scalar();
      if (!seen.insert(key).second)
        refuse(entry.first, fmt::format("\"{}\" is given twice", shown_name(key)));
      if (known.empty() || std::ranges::contains(known, key)) continue;
      const bool is_misplaced = std::ranges::contains(joined(kJobKeys, table_keys_for("copy")), key);
      refuse(entry.first, fmt::format("there is no key \"{}\" here", shown_name(key)),
             !is_misplaced ? suggest(key, known)
             : std::ranges::contains(kJobKeys, key)
                 ? "It belongs at the top of the file."
                 : "It belongs under defaults, or a table of another verb.");
    }
  }

  // Variables are filled in after parsing, so that no value can become YAML. $${ stands for ${.
  std::string text_of(const YAML::Node& node) const {
    if (!node.IsScalar())
      refuse(node, "this must be text", "Put it in quotes if it starts with @, *, [ or {.");
    std::string text = node.Scalar();
    for (size_t at = 0; (at = text.find("${", at)) != std::string::npos;) {
      if (at > 0 && text[at - 1] == '$') {
        text.erase(at++, 1);
        continue;
      }
      const size_t end = text.find('}', at);
      if (end == std::string::npos) refuse(node, "${ is not closed");
      const std::string name = text.substr(at + 2, end - at - 2);
      const std::optional<std::string> value = environment(name.c_str());
      if (!value) refuse(node, fmt::format("the variable {} is not set", shown_name(name)));
      text.replace(at, end + 1 - at, *value);
      at += value->size();
    }
    return text;
  }

  Setting setting_of(const YAML::Node& key, const YAML::Node& value) const {
    Setting setting{.name = key.Scalar(), .place = place_of(key.Mark())};
    if (value.IsNull())
      refuse(key, setting.name + " has no value", "For empty text or the word null, use quotes.");
    if (!value.IsSequence()) setting.values.push_back(text_of(value));
    for (size_t index = 0; value.IsSequence() && index < value.size(); ++index)
      setting.values.push_back(text_of(value[index]));
    if (!std::ranges::contains(Names{"source", "destination", "journal", "stage", "execute"}, setting.name))
      return setting;
    if (setting.values.size() != 1) refuse(key, setting.name + " takes one value");
    std::string& endpoint = setting.values.front();
    if (!endpoint.starts_with('@')) return setting;
    const size_t end = std::min(endpoint.find('/'), endpoint.size());
    const auto found = connections_.find(endpoint.substr(1, end - 1));
    if (found == connections_.end()) {
      const auto names = std::views::keys(connections_);
      refuse(key, "there is no connection @" + shown_name(endpoint.substr(1, end - 1)),
             suggest(endpoint.substr(1, end - 1), {names.begin(), names.end()}));
    }
    endpoint.replace(0, end + (found->second.ends_with('/') ? 1 : 0), found->second);
    return setting;
  }

  Settings settings_of(const YAML::Node& map, std::string& verb) const {
    if (map.IsNull()) return {};
    if (map.IsMap() && map["verb"]) {
      verb = text_of(map["verb"]);
      if (!std::ranges::contains(kVerbs, verb))
        refuse(map["verb"], "the verb must be copy, recode or manifest");
    }
    check_keys(map, table_keys_for(verb));
    Settings settings;
    for (const auto& entry : map) settings.push_back(setting_of(entry.first, entry.second));
    return settings;
  }

  std::vector<JobFile::Entry> entries_of(const YAML::Node& tables, const std::string& usual_verb) const {
    std::vector<JobFile::Entry> entries;
    if (!tables.IsSequence()) check_keys(tables, {});
    for (const auto& entry : tables) {
      std::string verb = usual_verb;
      entries.push_back(tables.IsSequence() ? JobFile::Entry{.pattern = text_of(entry)}
                                            : JobFile::Entry{.pattern = text_of(entry.first),
                                                             .settings = settings_of(entry.second, verb)});
    }
    return entries;
  }

  std::string path_;
  std::map<std::string, std::string> connections_;
};

void apply(const OptionGroup& group, const OptionSpec& spec, const std::vector<std::string>& values,
           Options& options) {
  const std::string list = fmt::to_string(fmt::join(values, ","));
  if (spec.value_name.empty()) {
    if (yes_or_no(list)) apply_option(group, spec, "", options);
    return;
  }
  for (const std::string& value : spec.may_repeat ? values : std::vector{list})
    apply_option(group, spec, value, options);
}

}  // namespace

const Setting* find_setting(const Settings& settings, std::string_view name) {
  const auto found = std::ranges::find_last(settings, name, &Setting::name);
  return found.empty() ? nullptr : &found.front();
}

std::vector<std::string> JobFile::values_of(std::string_view key) const {
  const Setting* setting = find_setting(own, key);
  return setting == nullptr ? std::vector<std::string>() : setting->values;
}

Options options_from(const Settings& settings, std::string_view verb) {
  Options options;
  options.budget.threads = usable_cores();
  for (const OptionGroup& group : option_groups()) {
    for (const OptionSpec& spec : group.options) {
      const Setting* setting = group.verbs.contains(verb) ? find_setting(settings, spec.name) : nullptr;
      try {
        if (setting != nullptr) apply(group, spec, setting->values, options);
      } catch (const Error& wrong) {
        throw Error(Cause::usage, fmt::format("{}: {}", setting->place, wrong.what()), wrong.remedy());
      }
    }
  }
  for (const char* side : {"source", "destination"}) {
    const Setting* setting = find_setting(settings, side);
    options.endpoints.push_back(setting == nullptr ? "" : setting->values.front());
  }
  return options;
}

Options access_options(const JobFile& job) {
  Settings settings = job.defaults;
  std::erase_if(settings, [](const Setting& setting) {
    const std::string& name = setting.name;
    return name != "source" && name != "destination" && name != "store-timeout" && !name.starts_with("s3-") &&
           !name.ends_with("password-file") && !name.ends_with("token-file");
  });
  return options_from(settings, "copy");
}

JobFile read_job_file(const std::string& path) {
  Parser parser(path);
  try {
    const std::vector<YAML::Node> documents = YAML::LoadAll(read_text_file(path, 16 * kMiB));
    if (documents.size() > 1) parser.refuse(documents[1].Mark(), "a job file holds one document");
    return parser.parse(documents.empty() ? YAML::Node() : documents.front());
  } catch (const YAML::Exception& fault) {
    parser.refuse(fault.mark, "this is not valid YAML: " + fault.msg,
                  "Indent with spaces, and put text that starts with @, * or { in quotes.");
  }
}

}  // namespace tablehaul
