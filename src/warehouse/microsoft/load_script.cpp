#include "warehouse/microsoft/load_script.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "bytes/crc32.h"
#include "warehouse/microsoft/column_types.h"

namespace tablehaul::warehouse {
namespace {

using Lines = std::vector<std::string>;

std::string bracketed(std::string_view name) { return enclose(name, '[', ']'); }

std::string literal(std::string_view text) {
  return (std::ranges::any_of(text, [](char c) { return c < 0; }) ? "N" : "") + enclose(text, '\'', '\'');
}

// In hex where a letter would be invisible or have a meaning.
std::string separator(std::string_view text) {
  const bool is_plain =
      std::ranges::all_of(text, [](char c) { return c >= ' ' && c != '\\' && c != '$' && c != '0'; });
  return is_plain ? literal(text) : fmt::format("'0x{:02X}'", fmt::join(text, ""));
}

std::string indented(const Lines& lines) { return fmt::format("\n    {}\n", fmt::join(lines, ",\n    ")); }

class Script {
 public:
  Script(Target target, const Placement& place, const Manifest& table)
      : target_(target),
        place_(place),
        table_(table),
        dialect_(table.dialect),
        profile_(table.profile.value_or(TableProfile())),
        name_(in_schema(place.table)) {
    for (size_t index = 0; const Field& field : table.schema) {
      columns_.push_back(column_for(target, field, profile_.columns.at(index++)));
      if (!dialect_.is_delimited() || target != Target::polybase) columns_.back().text_type.clear();
    }
  }

  std::string text() const {
    return fmt::format("-- Written by tablehaul for {}.\n\n{}\n{}", product_of(target_),
                       target_ == Target::polybase ? through_external_table() : by_copy_into(), check());
  }

 private:
  std::string in_schema(const std::string& table) const {
    return bracketed(place_.schema.empty() ? "dbo" : place_.schema) + "." + bracketed(table);
  }
  bool is_in_azure() const { return place_.cloud == Placement::Cloud::azure; }
  std::string encoding() const {
    return dialect_.encoding == "utf-8" ? "ENCODING = 'UTF8'" : "ENCODING = 'UTF16'";
  }

  std::string definitions() const {
    Lines lines;
    for (size_t index = 0; const SqlColumn& column : columns_) {
      const bool has_empty =
          profile_.columns[index].has_empty || profile_.columns[index].values < profile_.rows;
      const Field& field = table_.schema[index++];
      const bool is_nullable = field.nullable || has_empty || target_ == Target::polybase;
      lines.push_back(fmt::format("{} {} {}", bracketed(field.name),
                                  column.text_type.empty() ? column.type : column.text_type,
                                  is_nullable ? "NULL" : "NOT NULL"));
    }
    return indented(lines);
  }

  // The default is a columnstore, which cannot hold (max) types.
  std::string distribution() const {
    const bool has_large =
        std::ranges::any_of(columns_, [](const SqlColumn& column) { return column.type.ends_with("(max)"); });
    return fmt::format("WITH (DISTRIBUTION = ROUND_ROBIN{})", has_large ? ", HEAP" : "");
  }

  std::string by_copy_into() const {
    Lines options{dialect_.is_delimited() ? "FILE_TYPE = 'CSV'" : "FILE_TYPE = 'PARQUET'"};
    // Fabric reads as whoever runs the statement.
    if (target_ == Target::synapse) options.emplace_back("CREDENTIAL = (IDENTITY = 'Managed Identity')");
    options.emplace_back("MAXERRORS = 0");
    if (table_.codec == Codec::gzip) options.emplace_back("COMPRESSION = 'Gzip'");
    if (dialect_.is_delimited()) {
      options.push_back("FIELDQUOTE = " + separator(std::string(1, dialect_.quote.value_or('"'))));
      options.push_back("FIELDTERMINATOR = " + separator(dialect_.delimiter));
      options.push_back("ROWTERMINATOR = " + separator(dialect_.row_terminator));  // '\n' would mean CRLF
      options.push_back(fmt::format("FIRSTROW = {}", dialect_.header ? 2 : 1));
      options.push_back(encoding());
      if (target_ == Target::fabric && dialect_.delimiter.size() > 1)
        options.emplace_back("PARSER_VERSION = '1.0'");
      if (target_ == Target::fabric) options.emplace_back("MATCH_COLUMN_COUNT = 'ON'");
    }
    const std::string url = fmt::format("https://{}/{}/{}{}", place_.host, place_.container, place_.path,
                                        place_.has_only_parts ? "part-*" : "");
    return fmt::format("CREATE TABLE {0} ({1}){2};\n\nCOPY INTO {0}\nFROM {3}\nWITH ({4});\n", name_,
                       definitions(), target_ == Target::synapse ? "\n" + distribution() : "", literal(url),
                       indented(options));
  }

  // Tables share what is defined alike, so its name comes from its definition.
  static std::string shared_object(std::string_view kind, std::string_view catalog, const Lines& options,
                                   std::string& script) {
    const std::string definition = indented(options);
    const std::string name = fmt::format("tablehaul_{:08x}", crc32_of(definition));
    script += fmt::format(
        "IF NOT EXISTS (SELECT 1 FROM sys.{0} WHERE name = '{1}')\nCREATE EXTERNAL {2} [{1}]\nWITH "
        "({3});\n\n",
        catalog, name, kind, definition);
    return bracketed(name);
  }

  Lines data_source() const {
    if (!is_in_azure())
      return {"LOCATION = " + literal(fmt::format("s3://{}/{}", place_.host, place_.container)),
              "CREDENTIAL = [tablehaul_s3]"};
    std::string host = place_.host;
    host.replace(host.find(".blob."), 6, ".dfs.");
    return {"TYPE = HADOOP", "LOCATION = " + literal(fmt::format("abfss://{}@{}", place_.container, host)),
            "CREDENTIAL = [tablehaul_identity]"};
  }

  Lines file_format() const {
    Lines options{dialect_.is_delimited() ? "FORMAT_TYPE = DELIMITEDTEXT" : "FORMAT_TYPE = PARQUET"};
    if (dialect_.is_delimited()) {
      Lines text{"FIELD_TERMINATOR = " +
                 (dialect_.delimiter == "\t" ? "'\\t'" : separator(dialect_.delimiter))};
      if (dialect_.quote) text.push_back("STRING_DELIMITER = " + separator(std::string(1, *dialect_.quote)));
      if (dialect_.header) text.emplace_back("FIRST_ROW = 2");
      options.push_back(fmt::format("FORMAT_OPTIONS ({}, USE_TYPE_DEFAULT = FALSE, {})",
                                    fmt::join(text, ", "), encoding()));
    }
    if (table_.codec != Codec::none)
      options.push_back(fmt::format("DATA_COMPRESSION = 'org.apache.hadoop.io.compress.{}Codec'",
                                    table_.codec == Codec::gzip ? "Gzip" : "Snappy"));
    return options;
  }

  std::string selection() const {
    Lines values;
    for (size_t index = 0; const SqlColumn& column : columns_) {
      const std::string name = bracketed(table_.schema[index++].name);
      values.push_back(column.text_type.empty() ? name
                       : column.kind == Kind::binary
                           ? fmt::format("CONVERT({1}, {0}, 2) AS {0}", name, column.type)
                           : fmt::format("CAST({0} AS {1}) AS {0}", name, column.type));
    }
    return indented(values);
  }

  std::string through_external_table() const {
    std::string script = is_in_azure() ? "IF NOT EXISTS (SELECT 1 FROM sys.symmetric_keys WHERE name = "
                                         "'##MS_DatabaseMasterKey##')\nCREATE MASTER KEY;\n\n"
                                         "IF NOT EXISTS (SELECT 1 FROM sys.database_scoped_credentials WHERE "
                                         "name = 'tablehaul_identity')\n"
                                         "CREATE DATABASE SCOPED CREDENTIAL [tablehaul_identity] WITH "
                                         "IDENTITY = 'Managed Service Identity';\n\n"
                                       : "-- First create the database scoped credential [tablehaul_s3], "
                                         "with the identity 'S3 Access Key'.\n\n";
    Lines options{"LOCATION = " + literal("/" + place_.path)};
    options.push_back("DATA_SOURCE = " +
                      shared_object("DATA SOURCE", "external_data_sources", data_source(), script));
    options.push_back("FILE_FORMAT = " +
                      shared_object("FILE FORMAT", "external_file_formats", file_format(), script));
    if (is_in_azure()) options.insert(options.end(), {"REJECT_TYPE = VALUE", "REJECT_VALUE = 0"});
    const std::string external = in_schema(place_.table + "_external");
    script += fmt::format("CREATE EXTERNAL TABLE {} ({})\nWITH ({});\n\n", external, definitions(),
                          indented(options));
    // Only SQL Server reads S3, and it has no CTAS.
    return script + (is_in_azure()
                         ? fmt::format("CREATE TABLE {}\n{}\nAS SELECT{}FROM {};\n", name_, distribution(),
                                       selection(), external)
                         : fmt::format("SELECT{}INTO {}\nFROM {};\n", selection(), name_, external));
  }

  // Besides the rows, what a loader might take another way: "" for NULL, and hex for the bytes themselves.
  std::string check() const {
    Lines tests{fmt::format("COUNT_BIG(*) <> {}", profile_.rows)};
    const bool keeps_empty = target_ != Target::polybase || !dialect_.is_delimited();
    for (size_t index = 0; index < columns_.size(); ++index) {
      const ColumnProfile& seen = profile_.columns[index];
      const std::string name = bracketed(table_.schema[index].name);
      if (seen.has_empty && keeps_empty)
        tests.push_back(fmt::format("COUNT_BIG({}) <> {}", name, seen.values));
      if (columns_[index].kind == Kind::binary)
        tests.push_back(fmt::format("MAX(DATALENGTH({})) <> {}", name, seen.most_bytes));
    }
    return fmt::format(
        "IF EXISTS (SELECT 1 FROM {} HAVING {})\nTHROW 50000, 'The table does not hold what tablehaul "
        "wrote.', 1;\n",
        name_, fmt::join(tests, "\n    OR "));
  }

  Target target_;
  const Placement& place_;
  const Manifest& table_;
  const Dialect& dialect_;
  TableProfile profile_;
  std::string name_;
  std::vector<SqlColumn> columns_;
};

}  // namespace

std::string load_script(Target target, const Placement& place, const Manifest& table) {
  return Script(target, place, table).text();
}

}  // namespace tablehaul::warehouse
