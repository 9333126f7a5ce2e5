// File formats, through the same source as `copy`. An input is two bytes of choices, a description of the
// columns, a NUL, and the file.

#include <fmt/format.h>

#include "files/file_source.h"
#include "parsers.h"
#include "table/schema_text.h"

namespace tablehaul::fuzz {
namespace {

using namespace std::string_literals;

class FileCase {
 public:
  explicit FileCase(std::string_view input) {
    const size_t end = input.find('\0', 2);
    if (end == std::string_view::npos) throw Error(Cause::usage, "the input has no file");
    choices_ = load<uint16_t>(input.data());
    description = input.substr(2, end - 2);
    file_ = input.substr(end + 1);
    options.budget.total = 64 * kMiB;
  }

  // The first of each list is what a seed with no choices gets.
  template <class T>
  T pick(std::initializer_list<T> list) {
    const T picked = *(list.begin() + choices_ % list.size());
    choices_ /= list.size();
    return picked;
  }

  void copy() {
    const size_t chunk_size = pick<size_t>({4 * kKiB, 1});
    const unsigned output = pick({0U, 1U, 2U, 3U});
    const auto open = [this](const std::stop_token&) { return std::make_unique<BytesInput>(file_); };
    Rejects rejects(UINT32_MAX, std::nullopt, [](auto&) {});
    const auto source =
        make_file_source({.files = {{.location = {.key = "file"}, .open = open}}}, options, rejects);
    const Plan plan = source->plan({});
    copy_and_compare(*source->open(plan.units.front(), {}), chunk_size, output);
  }

  std::string_view description;
  InputOptions options;

 private:
  size_t choices_ = 0;
  std::string_view file_;
};

std::string seed(std::string_view description, std::string_view file, uint16_t choices = 0) {
  return fmt::format("{}{}{}{}{}", static_cast<char>(choices), static_cast<char>(choices >> 8), description,
                     '\0', file);
}

void parse_delimited(std::string_view input) {
  using Setting = std::optional<std::string>;
  FileCase test(input);
  InputOptions& options = test.options;
  options.format = test.pick({"csv", "tsv", "escaped", "postgres", "bcp", "bcp-wide", "netezza", "csv"});
  options.infers_types = test.pick({true, false});
  switch (test.pick({0, 1, 2, 3, 4, 5, 6, 7})) {
    case 1: options.dialect = {.delimiter = "|~|", .row_terminator = "<EOR>\r\n"}; break;
    case 2: options.dialect = {.escape = "\\", .null = "NULL"}; break;
    case 3: options.dialect = {.header = false, .widths = {3, 1, 5}}; break;
    case 4: options.dialect = {.delimiter = "§", .quote = "'"}; break;
    case 5: options.skip_lines = 1; break;
    case 6: options.window = {.begin = 1, .end = 3}; break;
    default: break;
  }
  options.dialect.encoding = test.pick<Setting>({std::nullopt, "windows-1252", "utf-16le", "shift_jis"});
  if (!test.description.empty()) options.schema = parse_schema(test.description);
  test.copy();
}

std::vector<std::string> delimited_seeds() {
  return {
      seed("", "Report\n\nid;\"na\"\"me\";x\r\n1;\"a\r\nb\";1,5\n2;5\" nail;\n"),
      seed("", "\xEF\xBB\xBFsep=,\na,b,c,d\n2024-02-29,13:05:09.997,2024-02-29 13:05:09+05:30,31/01/2024\n"),
      seed("a decimal(38,4), b datetime2(7), c uniqueidentifier, d varbinary(9), e bit, f real, g money",
           "a,b,c,d,e,f,g\n-1.5e3,9999-12-31 23:59:59.9999999,6f9619ff-8b86-d011-b42d-00c04fc964ff,0xAB,true,"
           "1e-3,12.25\n"),
      seed("a datetimeoffset, b time(3), c bigint",
           "a,b,c\n0001-01-01T00:00:00Z,1:02 PM,-9223372036854775808\n"),
      seed("", "1\ta\\\tb\t\\N\n2\t\\\\\t\\\n\n", 2),
      seed("", "1\t\\101\\x41\\n\t\\N\n\\.\n", 3),
      seed("", "1\t\0\t\r\n2\tb\t.5\r\n"s, 4),
      seed("",
           "\xFF\xFE"
           "1\0\t\0\xE9\0\r\0\n\0"s,
           5),
      seed("", "1|a\\|b|NULL\n", 6),
      seed("", "a|~|b<EOR>\r\n1|~|\"|~|\"<EOR>\r\n", 16),
      seed("", "abcdefghi\n12é4 6   \n", 48),
  };
}

void parse_json(std::string_view input) {
  FileCase test(input);
  test.options.format = "jsonl";
  test.options.infers_types = test.pick({true, false});
  if (test.pick({false, true})) test.options.record_root = {"data", "rows"};
  if (!test.description.empty()) test.options.schema = parse_schema(test.description);
  test.copy();
}

std::vector<std::string> json_seeds() {
  const std::string record = R"({"id":-1.5e3,"s":"a\"\u00e9}","n":null,"deep":{"l":[true,{},"x"]}})";
  return {seed("", record + "\n" + record + "\n"), seed("", "[" + record + ",\n" + record + "]"),
          seed("", R"({"x":[1],"data":{"rows":[)" + record + "]}}", 2),
          seed("d date, n numeric(9,2)", R"({"d":"2024-02-29","n":1.25})")};
}

void parse_parquet(std::string_view input) {
  FileCase test(input);
  test.options.format = "parquet";
  test.copy();
}

std::vector<std::string> parquet_seeds() {
  return {seed("", fixture("pyarrow/plain.parquet")), seed("", fixture("pyarrow/dictionary.parquet")),
          seed("", fixture("pyarrow/deltas.parquet"))};
}

void parse_native(std::string_view input) {
  FileCase test(input);
  test.options.format = test.pick({"bcp-native", "bcp-native-wide"});
  if (test.pick({false, true})) {
    test.options.format_file = bcp::parse_format_file(test.description, "format");
  } else {
    test.options.schema = parse_schema(test.description);
  }
  test.options.dialect.encoding = test.pick({"utf-8", "windows-1252"});
  test.copy();
}

std::vector<std::string> native_seeds() {
  const auto zeros = [](size_t size) { return static_cast<char>(size) + std::string(size, '\0'); };
  return {
      seed("a int not null, b tinyint, c bit, d money, e float", "\1\0\0\0\xFF\1\1"s + zeros(8) + zeros(8)),
      seed("a decimal(9,2)", "\x13\x09\x02\x01\x07"s + std::string(15, '\0')),
      seed("a date, b time, c datetime2, d datetimeoffset", zeros(3) + zeros(5) + zeros(8) + zeros(10)),
      seed("a datetime, b smalldatetime, c uniqueidentifier", zeros(8) + zeros(4) + zeros(16)),
      seed("a varchar(9), b nvarchar(9), c varbinary(9), d text", "\1\0a\2\0b\0\xFF\xFF\1\0\0\0d"s),
      seed("a nvarchar(max)", "\2\0\0\0\0\0\0\0a\0"s),
      seed("a xml", "\xFE\xFF\xFF\xFF\xFF\xFF\xFF\xFF\2\0\0\0a\0\0\0\0\0"s),
      seed("a sql_variant", "\6\0\0\0\0\0\0\0\x38\0\7\0\0\0"s),
      seed("14.0\n3\n1 SQLCHAR 0 3 \"\" 1 a \"\"\n2 SQLINT 1 4 \",\" 2 b \"\"\n3 SQLNCHAR 0 0 \"\\n\\0\" 3 c "
           "\"\"\n",
           "abc\4\1\0\0\0,x\0\n\0"s, 2),
  };
}

void parse_teradata(std::string_view input) {
  using enum teradata::Framing;
  FileCase test(input);
  InputOptions& options = test.options;
  options.format = "teradata";
  options.teradata = {
      .framing = test.pick({unformat, fastload, binary, fastload4, binary4, text, padded, delimited}),
      .has_indicators = test.pick({false, true}),
      .has_ansi_dates = test.pick({false, true})};
  options.dialect.encoding = test.pick({"utf-8", "iso-8859-1", "utf-16le", "windows-1252"});
  options.schema_text = test.description;
  options.schema = parse_schema(test.description);
  test.copy();
}

std::vector<std::string> teradata_seeds() {
  const std::string day = "\xA5\xEC\x12\0"s;  // 2024-02-29
  return {
      seed("CREATE SET TABLE d.t, NO FALLBACK (a INTEGER NOT NULL, b VARCHAR(5) CHARACTER SET LATIN, c DATE "
           "FORMAT 'YY/MM/DD') PRIMARY INDEX (a);",
           "\x0D\0\0\1\0\0\0\2\0ab"s + day + "\n", 9),
      seed("a BYTEINT, b DECIMAL(4,2), c DECIMAL(38,3), d FLOAT", std::string(27, '\0')),
      seed("a NUMBER, b NUMBER(9,2)", "\3\2\0\x7B\3\1\0\x05"s),
      seed("a TIME(3) WITH TIME ZONE, b TIMESTAMP(0)", "13:05:09.997+05:302024-02-29 13:05:09", 32),
      seed("a INTERVAL DAY(2) TO SECOND(1)", " 12 03:04:05.6", 32),
      seed("a PERIOD(DATE)", "\x08\0"s + day + day),
      seed("a PERIOD(TIMESTAMP(6))", "\x14\0\0\0\0\0\xE8\x07\2\x1D\1\2\0\0\0\0\xE8\x07\3\1\1\2"s),
      seed("a BYTE(2), b VARBYTE(4), c CLOB, d CHAR(1)", "ab\1\0c\1\0\0\0\0\0\0\0de "s),
      seed("a INTEGER, b VARCHAR(9)", "1|abc      \n2|         \n", 6),
  };
}

}  // namespace

std::vector<Parser> file_parsers() {
  return {{.name = "delimited", .parse = parse_delimited, .seeds = delimited_seeds},
          {.name = "json", .parse = parse_json, .seeds = json_seeds},
          {.name = "parquet", .parse = parse_parquet, .seeds = parquet_seeds},
          {.name = "bcp_native", .parse = parse_native, .seeds = native_seeds},
          {.name = "teradata", .parse = parse_teradata, .seeds = teradata_seeds}};
}

}  // namespace tablehaul::fuzz
