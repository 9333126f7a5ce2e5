// The options of recode, and those that name a warehouse.

#include <fmt/format.h>

#include <ranges>

#include "cli/options/option_values.h"
#include "cli/options/options.h"
#include "cli/secrets.h"

namespace tablehaul {
namespace {

void add_table(Options& options, std::string_view name) {
  while (name.ends_with('/')) name.remove_suffix(1);
  options.tables.push_back(not_blank(std::string(name)));
}

void add_tables(Options& options, const std::string& list) {
  for (const auto name : std::views::split(not_blank(list), ','))
    add_table(options, trim(std::string_view(name)));
}

void add_tables_from(Options& options, const std::string& path) {
  const std::string text = read_text_file(path, 16 * kMiB);
  const size_t before = options.tables.size();
  for (std::string_view rest = text; !rest.empty();
       rest.remove_prefix(std::min(rest.find_first_of("\r\n"), rest.size() - 1) + 1)) {
    const std::string_view line = trim(rest.substr(0, rest.find_first_of("\r\n")));
    if (!line.empty() && !line.starts_with('#')) add_table(options, line);
  }
  // Otherwise it would choose them all.
  if (options.tables.size() == before) throw Error(Cause::usage, path + " names no table");
}

void set_mark(Options& options, const std::string& text) {
  using recode::ByteOrderMark;
  options.byte_order_mark = to_lower(text) == "keep" ? ByteOrderMark::keep
                            : yes_or_no(text)        ? ByteOrderMark::yes
                                                     : ByteOrderMark::no;
}

}  // namespace

std::vector<OptionGroup> recode_option_groups() {
  return {
      {"Recoding",
       "recode",
       {{"table", "NAME",
         "Only the table in this folder, or in those that a glob matches. It may be repeated.",
         [](auto& o, auto& v) { add_table(o, v); }, /*may_repeat=*/true},
        {"tables", "A,B", "The same, as a list.", add_tables, /*may_repeat=*/true},
        {"tables-from", "FILE", "The same, one on each line of a file.", add_tables_from},
        {"bom", "yes|no|keep",
         "Whether each file starts with a byte order mark. The default is yes only for utf-16, utf-32 and "
         "utf-8-sig.",
         set_mark},
        {"schemas", "FOLDER", "With --for: a folder that holds each table's --schema, as TABLE.sql.",
         [](auto& o, auto& v) { o.schemas = not_blank(v); }},
        {"parallel", "N",
         "Files at once, as far as --memory allows. The default is --threads, and at least 8 for an object "
         "store.",
         [](auto& o, auto& v) { o.files_at_once = static_cast<unsigned>(whole_number(v, 1, 1024)); }},
        {"list-encodings", "", "Print every encoding's names, and do nothing else.",
         [](auto& o, auto& /*v*/) { o.lists_encodings = true; }}}},
      {"Tables and warehouses",
       "copy recode sql",
       {{"for", "TARGET",
         "redshift, polybase, synapse or fabric: write what it reads, check its limits, and add _load.sql.",
         [](auto& o, auto& v) {
           o.target = static_cast<warehouse::Target>(choose("target", v, warehouse::kTargetNames));
         }},
        {"into", "NAME",
         "The table to load, such as dbo.orders. The default is the name of --table, or with --for of the "
         "folder. In a database, "
         "{field} sends each record to the table that its value names. In recode, {table} is each folder's "
         "name.",
         [](auto& o, auto& v) { o.load.into = split_names(v, '.'); }},
        {"location", "URL", "With --for: where the warehouse will find the folder, if not where it is now.",
         [](auto& o, auto& v) { o.location = not_blank(v); }}}},
  };
}

}  // namespace tablehaul
