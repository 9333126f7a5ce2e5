#include "db/sqlite/key_spelling.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "db/selection.h"
#include "table/moment_text.h"
#include "table/number_text.h"

namespace tablehaul::sqlite {
namespace {

std::optional<std::string> plain_number(std::string_view text) {
  std::optional<Number> number = parse_number(text);
  if (!number) return std::nullopt;
  if (number->digits == 0) return "0";
  for (; number->digits % 10 == 0; --number->scale) number->digits /= 10;
  return fmt::format("{}{}e{}", number->is_negative ? "-" : "", number->digits, -number->scale);
}

std::optional<std::string> plain_moment(std::string_view text) {
  const std::optional<Moment> moment = parse_moment(text, DateOrder::unknown);
  if (!moment || moment->depends_on_order || moment->is_finer_than_ticks) return std::nullopt;
  return fmt::format("at {}", moment->utc_ticks());
}

template <auto kSpell>
void spell(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
  const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(*arguments));
  const std::optional<std::string> plain =
      text == nullptr ? std::nullopt : kSpell({text, static_cast<size_t>(sqlite3_value_bytes(*arguments))});
  plain ? sqlite3_result_text(context, plain->c_str(), -1, SQLITE_TRANSIENT)
        : sqlite3_result_value(context, *arguments);
}

// The SQL function that gives equal values one spelling, if they can have several.
std::string_view function_for(const loading::ColumnType& type) {
  const std::string declared = to_lower(type.declaration);
  const Kind kind = type.type.kind;
  if ((kind == Kind::decimal || kind == Kind::number) && affinity_of(declared) == Affinity::text)
    return "tablehaul_number";
  if (affinity_of(declared) != Affinity::numeric) return "";
  if (declared.contains("date") || declared.contains("time")) return "tablehaul_moment";
  return kind == Kind::uuid ? "lower" : "";
}

}  // namespace

std::optional<std::string> respelling_of_keys(const Database& database, const std::string& quoted_table,
                                              const std::string& quoted_stage,
                                              const std::vector<loading::TargetColumn>& key) {
  std::vector<std::string> names;
  std::vector<std::string> kept;
  std::vector<std::string> values;
  std::vector<std::string> assignments;
  std::vector<std::string> tests;
  for (size_t index = 0; index < key.size(); ++index) {
    const std::string& name = names.emplace_back(kDoubleQuotes.name(key[index].name));
    const std::string_view function = function_for(key[index].type);
    values.push_back(fmt::format("{}({})", function, name));
    kept.push_back(
        fmt::format("{0} AS _tablehaul_text{1}, {2} AS _tablehaul_value{1}", name, index, values.back()));
    tests.push_back(fmt::format("_tablehaul_value{} = {}", index, values.back()));
    if (!function.empty()) assignments.push_back(fmt::format("{} = _tablehaul_text{}", name, index));
  }
  if (assignments.empty()) return std::nullopt;
  for (const auto& [name, function] :
       {std::pair{"tablehaul_number", &spell<plain_number>}, {"tablehaul_moment", &spell<plain_moment>}}) {
    if (sqlite3_create_function(database.handle(), name, 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, nullptr,
                                function, nullptr, nullptr) != SQLITE_OK)
      database.fail();
  }
  // Beside min(), a group's other columns are those of the row that has the least.
  return fmt::format(
      "WITH _tablehaul_known AS MATERIALIZED (SELECT min(_tablehaul_rank), {0} FROM (SELECT 0 AS "
      "_tablehaul_rank, {1} "
      "FROM {2} UNION ALL SELECT 1, {1} FROM {3}) GROUP BY {4}) UPDATE {3} SET {5} FROM _tablehaul_known "
      "WHERE {6}",
      fmt::join(kept, ", "), fmt::join(names, ", "), quoted_table, quoted_stage, fmt::join(values, ", "),
      fmt::join(assignments, ", "), fmt::join(tests, " AND "));
}

}  // namespace tablehaul::sqlite
