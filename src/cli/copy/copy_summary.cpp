#include "cli/copy/copy_summary.h"

#include <fmt/format.h>

#include "base/quantity.h"

namespace tablehaul {
namespace {

struct RulingWords {
  std::string_view name;
  std::string_view noun;
  std::string_view sentence;
};

constexpr std::array<RulingWords, kRulingCount> kRulings{{
    {"ignored", "value", "Left out {} of ignored fields."},
    {"null_markers", "value", "Took {} for NULL under --null-marker."},
    {"newlines_replaced", "value", "Replaced the line breaks in {}."},
    {"nested_as_json", "value", "Kept {} as JSON text."},
    {"absent", "absent value", "Left {} to NULL, a default or the old value."},
    {"substituted_absent", "absent value", "Substituted {}."},
    {"substituted_invalid", "invalid value", "Substituted {}."},
    {"lacked_required", "record", "Found {} without a required field."},
    {"failed_precondition", "record", "Found {} failing a precondition."},
    {"rejected_nested", "record", "Found {} with a list or a map."},
    {"rejected_absent", "record", "Found {} with an absent field."},
}};

}  // namespace

std::vector<std::string> summarise_losses(const Losses& losses, std::string_view noun, Json& outcome) {
  std::vector<std::string> lines;
  outcome["losses"] = Json::object();
  for (size_t index = 0; index < kLossNames.size(); ++index) {
    const uint64_t count = losses.count(static_cast<Loss>(index));
    if (count == 0) continue;
    outcome["losses"][kLossNames.at(index)] = count;
    lines.push_back(
        fmt::format("Changed {} under --allow-loss {}.", format_count(count, noun), kLossNames.at(index)));
  }
  return lines;
}

std::vector<std::string> summarise_counts(const Losses& losses, Json& outcome) {
  std::vector<std::string> lines = summarise_losses(losses, "value", outcome);
  outcome["rules"] = Json::object();
  for (size_t index = 0; const RulingWords& words : kRulings) {
    const auto ruling = static_cast<Ruling>(index++);
    const uint64_t count = losses.count(ruling);
    if (count == 0) continue;
    outcome["rules"][words.name] = count;
    lines.push_back(fmt::format(fmt::runtime(words.sentence), format_count(count, words.noun)));
  }
  return lines;
}

std::vector<std::string> summarise_changes(const loading::LoadReport& report, Json& outcome) {
  std::vector<std::string> lines;
  outcome["tables"] = Json::array();
  outcome["changes"] = Json::array();
  for (const loading::LoadedTable& table : report.tables) {
    Json& entry = outcome["tables"].emplace_back(
        Json{{"name", table.name}, {"rows", table.rows}, {"created", !table.created_as.empty()}});
    if (!table.created_as.empty()) entry["columns"] = table.created_as;
  }
  for (const loading::SchemaChange& change : report.changes) {
    const bool is_new = change.from.empty();
    outcome["changes"].push_back({{"table", change.table},
                                  {"column", change.column},
                                  {"from", is_new ? Json() : Json(change.from)},
                                  {"to", change.to}});
    lines.push_back(
        is_new ? fmt::format("Added column \"{}\" to {}, as {}.", change.column, change.table, change.to)
               : fmt::format("Widened column \"{}\" of {} from {} to {}.", change.column, change.table,
                             change.from, change.to));
  }
  return lines;
}

}  // namespace tablehaul
