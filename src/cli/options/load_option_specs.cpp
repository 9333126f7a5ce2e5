// The options for tables as a destination, and the record rules.

#include <fmt/format.h>
#include <simdutf.h>

#include <array>

#include "base/quantity.h"
#include "cli/options/option_values.h"
#include "cli/options/options.h"
#include "table/schema_text.h"

namespace tablehaul {
namespace {

template <size_t kCount>
size_t one_of(const std::string& value, const std::string_view (&choices)[kCount]) {
  return choose("choice", value, choices);
}

void add_names(std::vector<std::string>& names, const std::string& list) {
  std::ranges::copy(split_names(list, ','), std::back_inserter(names));
}

void add_mappings(Options& options, const std::string& list) {
  for (std::string_view rest = list;; rest.remove_prefix(1)) {
    const std::optional<std::string> field = take_item(rest, '=', "[]\"\"");
    if (field && !rest.empty()) rest.remove_prefix(1);
    const std::optional<std::string> column = take_item(rest, ',', "[]\"\"");
    if (field.value_or("").empty() || column.value_or("").empty())
      throw Error(Cause::usage, "write it as FIELD=COLUMN,FIELD=COLUMN");
    options.load.map.emplace_back(field.value_or(""), column.value_or(""));
    if (rest.empty()) return;
  }
}

void set_order(Options& options, const std::string& list) {
  for (std::string_view rest = list; !rest.empty();) {
    const size_t after_name = trim(rest).starts_with('[') ? rest.find(']') : 0;
    std::string_view item = rest.substr(0, rest.find(',', after_name));
    rest.remove_prefix(std::min(item.size() + 1, rest.size()));
    item = trim(item);
    const bool descends = to_lower(item).ends_with(" desc");
    if (descends || to_lower(item).ends_with(" asc")) item = item.substr(0, item.rfind(' '));
    options.load.hints.order.emplace_back(split_names(item, ',').front(), descends);
  }
}

void add_default_type(Options& options, const std::string& text) {
  Field given = parse_sql_type(text);
  if (given.type.kind < Kind::float32 || given.type.kind == Kind::number || given.type.kind == Kind::date ||
      given.type.kind == Kind::uuid) {
    throw Error(Cause::usage, fmt::format("'{}' has no size to set", text),
                "Write a type such as varchar(100), decimal(20,4) or time(3).");
  }
  options.load.default_types.insert(options.load.default_types.begin(), std::move(given));
}

void set_newline(Options& options, const std::string& text) {
  const std::string replacement = text.empty() ? "" : parse_dialect_bytes(text);
  if (!simdutf::validate_utf8(replacement.data(), replacement.size()))
    throw Error(Cause::usage, "the replacement is not valid UTF-8");
  options.input.rules.newline = replacement;
}

std::pair<std::string, std::string> substitute_in(const std::string& text, std::string_view form) {
  if (!simdutf::validate_utf8(text.data(), text.size()))
    throw Error(Cause::usage, "the value is not valid UTF-8");
  return name_and_value(text, form);
}

}  // namespace

std::vector<OptionGroup> load_option_groups() {
  return {
      {"Loading tables",
       "copy",
       {{"key", "A,B",
         "The columns that --mode upsert matches rows by. The default is the primary key. A new table gets "
         "them as its primary key.",
         [](auto& o, auto& v) { o.load.key = split_names(v, ','); }},
        {"drift", "", "Add a column for each new field, and widen a column that a value outgrows.",
         [](auto& o, auto& /*v*/) { o.load.drifts = true; }},
        {"map", "FIELD=COLUMN",
         "Load a field into a column of another name. It takes a list, and may be repeated.", add_mappings,
         /*may_repeat=*/true},
        {"fold-names", "upper|lower", "Change the case of the names of tables and columns.",
         [](auto& o, auto& v) {
           o.load.folding =
               one_of(v, {"upper", "lower"}) == 0 ? loading::Folding::upper : loading::Folding::lower;
         }},
        {"default-type", "TYPE",
         "For new columns of its kind whose source states no size, such as varchar(100), nvarchar(max), "
         "binary(16), decimal(20,4), float(24) or time(3). It may be repeated.",
         add_default_type, /*may_repeat=*/true},
        {"all-text", "", "Make every new column text.",
         [](auto& o, auto& /*v*/) { o.load.is_all_text = true; }},
        {"keep-nulls", "yes|no", "With no, NULL takes the column's default. The default is yes.",
         [](auto& o, auto& v) { o.load.keeps_nulls = yes_or_no(v); }},
        {"keep-identity", "yes|no", "With no, the server numbers the rows itself. The default is yes.",
         [](auto& o, auto& v) { o.load.keeps_identity = yes_or_no(v); }},
        {"batch-size", "N",
         "Rows in each bulk statement. All of them commit together, unless --commit-batches.",
         [](auto& o, auto& v) { o.load.batch_rows = parse_count(v); }},
        {"commit-batches", "",
         "Commit after each batch, as bcp -b does. A failure then leaves the earlier ones in the table.",
         [](auto& o, auto& /*v*/) { o.load.commits_batches = true; }},
        {"max-tables", "N", "Stop if --into names more tables than this. The default is 2,000.",
         [](auto& o, auto& v) { o.load.most_tables = parse_count(v); }},
        {"into-password-file", "PATH",
         "As --password-file, for a destination whose source is another server.",
         [](auto& o, auto& v) { o.into_password_file = not_blank(v); }},
        {"into-access-token-file", "PATH", "Likewise for --access-token-file.",
         [](auto& o, auto& v) { o.into_access_token_file = not_blank(v); }}},
       Goes::to_tables},
      {"Loading SQL Server",
       "copy",
       {{"tablock", "yes|no", "The TABLOCK hint. The default is yes for heaps only.",
         [](auto& o, auto& v) { o.load.hints.locks_table = yes_or_no(v); }},
        {"order", "'A,B DESC'", "The ORDER hint: the rows come sorted by these columns.", set_order},
        {"fire-triggers", "", "The FIRE_TRIGGERS hint.",
         [](auto& o, auto& /*v*/) { o.load.hints.fires_triggers = true; }},
        {"check-constraints", "yes|no", "The CHECK_CONSTRAINTS hint. The default is yes.",
         [](auto& o, auto& v) { o.load.hints.checks_constraints = yes_or_no(v); }},
        {"external-location", "PATH", "Create missing tables as external tables, with their files here.",
         [](auto& o, auto& v) { o.load.external.location = not_blank(v); }},
        {"external-data-source", "NAME", "The external data source of such tables.",
         [](auto& o, auto& v) { o.load.external.data_source = not_blank(v); }},
        {"external-file-format", "NAME", "Their external file format.",
         [](auto& o, auto& v) { o.load.external.file_format = not_blank(v); }}},
       Goes::to_tables},
      {"Record rules",
       "copy",
       {{"ignore-fields", "A,B", "Leave these fields out.",
         [](auto& o, auto& v) { add_names(o.input.rules.ignored, v); }, /*may_repeat=*/true},
        {"require-fields", "A,B", "A record is bad if it lacks one of these, or has NULL for it.",
         [](auto& o, auto& v) { add_names(o.input.rules.required, v); }, /*may_repeat=*/true},
        {"precondition", "TEST",
         "A record is bad unless it passes this, such as 'qty > 0' or \"region != 'test'\". It may be "
         "repeated.",
         [](auto& o, auto& v) { o.input.rules.conditions.emplace_back(v); }, /*may_repeat=*/true},
        {"null-marker", "TEXT", "Any value that equals this becomes NULL, quoted or not, from any source.",
         [](auto& o, auto& v) { o.input.rules.null_marker = v; }},
        {"replace-newlines", "CHAR", "Put this in place of each line break in a value.", set_newline},
        {"nested", "reject|json",
         "Whether a list or map makes its record bad, or is kept as JSON text. The default is reject for "
         "tables, and json for files.",
         [](auto& o, auto& v) { o.input.rules.keeps_nested = one_of(v, {"reject", "json"}) == 1; }},
        {"reject-absent", "", "A record is bad if it lacks the field of any column.",
         [](auto& o, auto& /*v*/) { o.input.rules.rejects_absent = true; }},
        {"substitute", "COLUMN=VALUE",
         "The value to use where this column's is absent or invalid. It may be repeated.",
         [](auto& o, auto& v) {
           o.input.rules.substitutes.by_column.push_back(substitute_in(v, "COLUMN=VALUE"));
         },
         /*may_repeat=*/true},
        {"substitute-type", "TYPE=VALUE",
         "Likewise for every column of a type, such as int=0. It may be repeated.",
         [](auto& o, auto& v) {
           const auto [type, value] = substitute_in(v, "TYPE=VALUE");
           o.input.rules.substitutes.by_type.emplace_back(parse_sql_type(type).type.kind, value);
         },
         /*may_repeat=*/true},
        {"substitute-for", "absent|invalid", "Use substitutes for only one of the two.",
         [](auto& o, auto& v) {
           Substitutes& substitutes = o.input.rules.substitutes;
           substitutes.for_absent = one_of(v, {"absent", "invalid"}) == 0;
           substitutes.for_invalid = !substitutes.for_absent;
         }},
        {"bad-records", "stop|reject|discard",
         "Stop at the first, which is the default; write all to --rejects; or only count them. The last two "
         "exit 3, and obey --max-rejects.",
         [](auto& o, auto& v) {
           o.bad_records = static_cast<BadRecords>(one_of(v, {"stop", "reject", "discard"}));
         }}}},
  };
}

}  // namespace tablehaul
