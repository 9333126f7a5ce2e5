// What users type: schemas, format files and endpoints.

#include "base/url.h"
#include "db/mssql/settings.h"
#include "db/postgres/settings.h"
#include "format/bcp/format_file.h"
#include "format/teradata/columns.h"
#include "parsers.h"
#include "store/azure/azure_address.h"
#include "table/schema_text.h"
#include "warehouse/teradata/settings.h"

namespace tablehaul::fuzz {
namespace {

void parse_schema_text(std::string_view text) {
  const Schema schema = parse_schema(text);
  for (const Field& field : schema) {
    // A manifest stores the name of each type.
    require(parse_sql_type(name_of(field.type)).type == field.type, "a type's name gives that type");
  }
  if (text.size() % 2 == 0) return;
  try {
    bcp::native_format(schema, false);
    teradata::parse_columns(text, {.encoding = "utf-8"});
  } catch (const Error& refusal) {
    require(*refusal.what() != '\0', "a refusal says why");  // they know fewer types
  }
}

std::vector<std::string> schema_seeds() {
  return {
      "CREATE TABLE [dbo].[o]]x] ( -- note\n [id] int IDENTITY(1,1) NOT NULL, \"n\" nvarchar(max) COLLATE "
      "Latin1_General_CI_AS DEFAULT ('a,b'), /* c */ p numeric(10, 2) CHECK (p > 0), CONSTRAINT k PRIMARY "
      "KEY (id))\nGO",
      "a timestamp(3) with time zone, b double precision, c character varying(9), d bytea, e uuid, f time",
      "CREATE MULTISET TABLE d.t ,NO FALLBACK ,CHECKSUM = DEFAULT (a BYTEINT COMPRESS (1,2), b CHAR(3) "
      "CHARACTER SET "
      "UNICODE NOT CASESPECIFIC, c PERIOD(TIME(2) WITH TIME ZONE), d NUMBER(*,2), e CLOB(2M), f INTERVAL "
      "YEAR(4) TO "
      "MONTH) UNIQUE PRIMARY INDEX ( a );",
      "id, name, city"};
}

void parse_format(std::string_view text) {
  const bcp::FormatFile format = bcp::parse_format_file(text, "format");
  const std::string written = bcp::write_format_file(format, /*as_xml=*/false);
  bcp::write_format_file(format, /*as_xml=*/true);
  const bcp::FormatFile again = bcp::parse_format_file(written, "written");
  require(std::ranges::equal(format.fields, again.fields,
                             [](const bcp::HostField& one, const bcp::HostField& other) {
                               return std::tie(one.prefix, one.terminator, one.column) ==
                                      std::tie(other.prefix, other.terminator, other.column);
                             }),
          "a format file that we write has the same layout");
}

std::vector<std::string> format_seeds() {
  const Schema table =
      parse_schema("a int not null, [b c] nvarchar(9), d decimal(9,2), e time(3), f varchar(max)");
  std::vector<std::string> seeds{
      "9.0\r\n2\r\n1 SQLCHAR 0 7 \"\\\",\\\"\" 0 skip \"\"\r\n2 SQLCHAR 0 9 \"\\r\\n\" 1 a "
      "Latin1_General_CI_AS\r\n"};
  for (const bool as_xml : {false, true}) {
    seeds.push_back(bcp::write_format_file(bcp::native_format(table, false), as_xml));
    seeds.push_back(bcp::write_format_file(bcp::text_format(table, "\t", "\r\n", true), as_xml));
  }
  return seeds;
}

void parse_url(std::string_view input) {
  const std::string text(input.substr(0, input.find('\0')));  // as in an argument
  require(mask_secrets(text).size() == text.size(), "masking keeps the length");
  const std::string scheme = scheme_of(text).value_or("");
  if (mssql::is_endpoint(text)) {
    mssql::parse_endpoint(text).describe();
  } else if (scheme == "postgres" || scheme == "redshift") {
    postgres::parse_endpoint(text).describe();
  } else if (scheme == "teradata") {
    teradata::parse_endpoint(text).describe();
  } else if (!parse_azure_url(text) && !scheme.empty()) {
    parse_database_url(text);
  }
}

std::vector<std::string> url_seeds() {
  return {
      "mssql://etl:p%40s/s@db1\\sales:1433/dw?encrypt=strict&trust_server_certificate=true&packet_size=8192",
      "jdbc:sqlserver://[::1]:1433;databaseName=dw;user=u;password={a}};b};loginTimeout=5",
      "Server=tcp:db1,1433;Initial Catalog=dw;User ID=u;Password='a''b';Encrypt=False",
      "postgres://u:p@h1:5432,h2/db?sslmode=require",
      "redshift://u@cluster:5439/dev",
      "teradata://u:p@tdp/db?tool=fexp&sessions=2",
      "az://container/a/b",
      "abfss://container@account.dfs.core.windows.net/a%20b",
      "https://account.blob.core.windows.net/container/key?sv=1&sig=abc"};
}

}  // namespace

std::vector<Parser> text_parsers() {
  return {{.name = "schema", .parse = parse_schema_text, .seeds = schema_seeds},
          {.name = "format_file", .parse = parse_format, .seeds = format_seeds},
          {.name = "url", .parse = parse_url, .seeds = url_seeds}};
}

}  // namespace tablehaul::fuzz
