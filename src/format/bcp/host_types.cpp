#include "format/bcp/host_types.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "db/mssql/sql_types.h"
#include "table/values.h"

namespace tablehaul::bcp {
namespace {

// For each name and each type, the first is the one that is written.
constexpr auto kHostTypes = std::to_array<HostType>({
    {"SQLBIT", "bit", 1, false},
    {"SQLTINYINT", "tinyint", 1, false},
    {"SQLSMALLINT", "smallint", 2, false},
    {"SQLINT", "int", 4, false},
    {"SQLBIGINT", "bigint", 8, false},
    {"SQLFLT4", "real", 4, false},
    {"SQLFLT8", "float", 8, false},
    {"SQLMONEY4", "smallmoney", 4, false},
    {"SQLMONEY", "money", 8, false},
    {"SQLDATETIM4", "smalldatetime", 4, false},
    {"SQLDATETIME", "datetime", 8, false},
    {"SQLDECIMAL", "decimal", 19, true},
    {"SQLNUMERIC", "numeric", 19, true},
    {"SQLUNIQUEID", "uniqueidentifier", 16, true},
    {"SQLDATE", "date", 3, true},
    {"SQLTIME", "time", 5, true},
    {"SQLDATETIME2", "datetime2", 8, true},
    {"SQLDATETIMEOFFSET", "datetimeoffset", 10, true},
    {"SQLCHAR", "char", 0, true},
    {"SQLVARYCHAR", "varchar", 0, true},
    {"SQLTEXT", "text", 0, true},
    {"SQLNCHAR", "nchar", 0, true},
    {"SQLNVARCHAR", "nvarchar", 0, true},
    {"SQLNTEXT", "ntext", 0, true},
    {"SQLBINARY", "binary", 0, true},
    {"SQLVARYBIN", "varbinary", 0, true},
    {"SQLIMAGE", "image", 0, true},
    {"SQLUDT", "varbinary", 0, true},
    {"SQLVARIANT", "sql_variant", 0, true},
});

bool is_among(std::string_view name, std::string_view names) {
  return std::ranges::any_of(std::views::split(names, ' '),
                             [&](auto known) { return name.starts_with(std::string_view(known)); });
}

}  // namespace

const HostType* find_host_type(std::string_view name) {
  const std::string upper = fold_case(name, /*to_upper=*/true);
  const auto* found = std::ranges::find(kHostTypes,
                                        upper == "SQLVARCHAR"     ? "SQLVARYCHAR"
                                        : upper == "SQLVARBINARY" ? "SQLVARYBIN"
                                                                  : upper,
                                        &HostType::name);
  return found == kHostTypes.end() ? nullptr : found;
}

std::string sql_type_of(const Field& field) {
  std::string name = to_lower(field.source_type.substr(0, field.source_type.find('(')));
  if (name == "xml" || name == "rowversion" || name == "sql_variant") return name;
  // Another database may have the name for something else.
  if (std::ranges::contains(kHostTypes, name, &HostType::sql) &&
      mssql::sql_type_named(name).type.kind == field.type.kind)
    return name;
  return mssql::type_for(field.type, {}).name;
}

const HostType& host_type_of(const Field& field) {
  const std::string sql = sql_type_of(field);
  return *std::ranges::find(kHostTypes,
                            sql == "xml"          ? "nvarchar"
                            : sql == "rowversion" ? "binary"
                                                  : sql,
                            &HostType::sql);
}

loading::ColumnType stored_type_of(const HostField& field, const Type& decimal) {
  const std::string_view sql = find_host_type(field.type)->sql;
  const bool is_decimal = sql == "decimal" || sql == "numeric";
  return mssql::type_in_catalog(sql, "", -1, decimal.precision,
                                is_decimal ? decimal.scale : uint8_t{kTickDigits}, {});
}

std::optional<std::string> encoding_of_collation(const std::string& collation) {
  const std::string name = to_lower(collation);
  if (name.empty() || name == "raw") return std::nullopt;
  if (name.ends_with("_utf8")) return "utf-8";
  if (const size_t at = name.find("_cp"); name.starts_with("sql_") && at != std::string::npos) {
    const std::string number = name.substr(at + 3, name.find('_', at + 1) - at - 3);
    if (parse_unsigned(number)) return "cp" + (number == "1" ? "1252" : number);
  }
  static constexpr auto kLanguages = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"cp1252",
       "latin1_general french modern_spanish traditional_spanish mexican danish finnish german icelandic "
       "norwegian welsh frisian breton corsican "
       "romansh sami mohawk mapudungan tamazight"},
      {"cp1250",
       "albanian bosnian_latin croatian czech hungarian polish romanian serbian_latin slovak slovenian "
       "turkmen upper_sorbian"},
      {"cp1251",
       "cyrillic ukrainian macedonian kazakh tatar bashkir yakut azeri_cyrillic bosnian_cyrillic "
       "serbian_cyrillic"},
      {"cp1253", "greek"},
      {"cp1254", "turkish azeri_latin uzbek_latin"},
      {"cp1255", "hebrew"},
      {"cp1256", "arabic persian urdu dari uighur"},
      {"cp1257", "estonian latvian lithuanian"},
      {"cp1258", "vietnamese"},
      {"cp874", "thai"},
      {"cp932", "japanese"},
      {"cp936", "chinese_prc chinese_simplified"},
      {"cp949", "korean"},
      {"cp950", "chinese_taiwan chinese_hong_kong chinese_traditional"},
  });
  for (const auto& [encoding, languages] : kLanguages) {
    if (is_among(name, languages)) return std::string(encoding);
  }
  throw Error(Cause::usage, fmt::format("the code page of the collation {} is not known", collation),
              "Write \"\" in its place, and name the code page with --in-encoding or bcp's -C.");
}

}  // namespace tablehaul::bcp
