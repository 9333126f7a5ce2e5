// The options that most verbs have: what to read and write, how files are spelt, and resources.

#include <fmt/format.h>

#include <array>

#include "base/error.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/options/option_values.h"
#include "cli/options/options.h"
#include "cli/secrets.h"
#include "dataset/manifest.h"
#include "table/schema_text.h"

namespace tablehaul {
namespace {

constexpr std::array<std::string_view, 3> kEncryptions{"AES256", "aws:kms", "aws:kms:dsse"};

std::string character_or_none(const std::string& text) {
  return to_lower(text) == "none" ? "" : parse_dialect_bytes(text);
}

void allow_losses(Options& options, const std::string& list) {
  for (const std::string& name : split_names(list, ',')) {
    options.allowed_losses.push_back(static_cast<Loss>(choose("kind of loss", name, kLossNames)));
  }
}

void set_memory(Options& options, const std::string& text) {
  options.budget.total = parse_size(text);
  // 64MB should pass as well as 64MiB.
  if (options.budget.total < 64'000'000) throw Error(Cause::usage, "the least is 64MiB");
}

void add_type(Options& options, const std::string& text) {
  const size_t equals = text.rfind('=');
  if (equals == std::string::npos) throw Error(Cause::usage, "write it as COLUMN=TYPE");
  Field& field = options.input.types.emplace_back(parse_sql_type(text.substr(equals + 1)));
  std::string_view name = std::string_view(text).substr(0, equals);
  field.name = name.starts_with('[') ? split_names(name, '=').front() : std::string(trim(name));
}

void set_schema(Options& options, const std::string& text) {
  // A list of columns may stand in place of a file's name.
  const bool is_inline = ::access(text.c_str(), F_OK) != 0 && text.find_first_of(" ,") != std::string::npos &&
                         !text.contains('/');
  options.input.schema_text = is_inline ? text : read_text_file(text, 16 * kMiB);
  options.input.schema = parse_schema(options.input.schema_text);
}

void set_widths(Options& options, const std::string& list) {
  for (const std::string& width : split_names(list, ','))
    options.input.dialect.widths.push_back(static_cast<size_t>(whole_number(width, 1, INT32_MAX)));
}

// The settings that are the same for --in-… and --out-….
std::vector<OptionSpec> dialect_options(const std::string& side, DialectOptions& (*of)(Options&)) {
  const auto set_terminator = [=](Options& o, const std::string& v) {
    of(o).row_terminator = parse_dialect_bytes(v);
    of(o).is_terminator_exact = side == "in" && to_lower(v).starts_with("0x");
  };
  return {
      {side + "-delimiter", "TEXT",
       "What separates fields, of any length. \\t, \\n and 0x0102 are understood.",
       [=](auto& o, auto& v) { of(o).delimiter = parse_dialect_bytes(v); }},
      {side + "-row-terminator", "TEXT", "What ends each row, of any length.", set_terminator},
      {side + "-quote", "CHAR", "The character that encloses values, or none.",
       [=](auto& o, auto& v) { of(o).quote = character_or_none(v); }},
      {side + "-escape", "CHAR", "The character that precedes a special one, or none.",
       [=](auto& o, auto& v) { of(o).escape = character_or_none(v); }},
      {side + "-null", "TEXT", "What stands for NULL, exactly as typed.",
       [=](auto& o, auto& v) { of(o).null = v; }},
      {side + "-header", "yes|no", "Whether each file starts with the column names.",
       [=](auto& o, auto& v) { of(o).header = yes_or_no(v); }},
      {side + "-encoding", "NAME",
       "Any encoding that iconv knows, or a Teradata session character set. The default is UTF-8.",
       [=](auto& o, auto& v) {
         of(o).encoding = checked_dialect_encoding(teradata::encoding_of_character_set(v));
       }},
  };
}

}  // namespace

std::vector<OptionGroup> common_option_groups() {
  return {
      {"Table",
       "copy inspect doctor verify",
       {{"table", "NAME", "The table or view to read, such as dbo.orders or [my schema].[my table].",
         [](auto& o, auto& v) { o.selection.table = split_names(v, '.'); }}}},
      {"Rows to read",
       "copy inspect verify",
       {{"query", "SQL", "Read the result of this SQL instead. It is sent as it is, once.",
         [](auto& o, auto& v) { o.selection.query = not_blank(v); }},
        {"where", "SQL", "Read only the table's rows that meet this condition.",
         [](auto& o, auto& v) { o.selection.where = not_blank(v); }},
        {"columns", "A,B", "Read only these columns of the table or file, in this order.",
         [](auto& o, auto& v) { o.selection.columns = split_names(v, ','); }},
        {"isolation", "LEVEL",
         "snapshot, read-committed, repeatable-read, serializable or read-uncommitted (NOLOCK). A table is "
         "read "
         "under snapshot where the database allows it.",
         [](auto& o, auto& v) { o.selection.isolation = parse_isolation(v); }}}},
      {"Input files",
       "copy inspect recode sql verify",
       {{"in-format", "FORMAT",
         "As --out-format, or teradata or sct. The default comes from the file's name or first bytes, or is "
         "csv.",
         [](auto& o, auto& v) { o.input.format = checked_format(v); }},
        {"in-skip-lines", "N", "Skip this many lines at the start of each file, and look for no title.",
         [](auto& o, auto& v) { o.input.skip_lines = whole_number(v, 0, INT32_MAX); }},
        {"in-widths", "N,N", "Columns are this many characters wide, with no delimiter.", set_widths},
        {"in-decimal-mark", ".|,",
         "The decimal mark of numbers in typed columns, if the values do not show it.",
         [](auto& o, auto& v) {
           o.input.spelling.decimal_mark = ".,"[choose("mark", v, std::array<std::string_view, 2>{".", ","})];
         }},
        {"in-date-order", "dmy|mdy", "How to read 01/02/2024 in typed columns, if the values do not show it.",
         [](auto& o, auto& v) {
           o.input.spelling.date_order =
               choose("order", v, std::array<std::string_view, 2>{"dmy", "mdy"}) == 0
                   ? DateOrder::day_first
                   : DateOrder::month_first;
         }},
        {"trust-encoding", "",
         "Take --in-encoding at its word, even if the bytes look like UTF-8 or Windows-1252.",
         [](auto& o, auto& /*v*/) { o.input.trusts_encoding = true; }},
        {"record-root", "A.B", "Take each row from this object inside a JSON record.",
         [](auto& o, auto& v) { o.input.record_root = split_names(v, '.'); }},
        {"schema", "FILE", "Column names and types, as a SQL column list or CREATE TABLE.", set_schema},
        {"type", "COLUMN=TYPE", "The type of one column, such as 'price=decimal(10,2)'. It may be repeated.",
         add_type, /*may_repeat=*/true}}},
      {"Input dialect", "copy inspect recode sql verify",
       dialect_options("in", [](Options& o) -> auto& { return o.input.dialect; })},
      {"Credentials",
       "copy inspect manifest doctor verify",
       {{"password-file", "PATH", "Take the database password from this file.",
         [](auto& o, auto& v) { o.password_file = not_blank(v); }},
        {"access-token-file", "PATH", "Log in to SQL Server with the Entra access token in this file.",
         [](auto& o, auto& v) { o.access_token_file = not_blank(v); }}}},
      {"Mode",
       "copy recode manifest",
       {{"mode", "MODE",
         "create (the default) refuses a destination that holds data; replace; append, to a dataset or "
         "table; upsert, into a table.",
         [](auto& o, auto& v) { o.mode = static_cast<Mode>(choose("mode", v, kModeNames)); }}}},
      {"Output files",
       "copy",
       {{"out-format", "FORMAT",
         "csv, tsv, escaped, postgres, bcp, bcp-wide, bcp-native, bcp-native-wide, netezza, jsonl or "
         "parquet. The default comes from the "
         "file's name, or is csv.",
         [](auto& o, auto& v) { o.out_format = checked_format(v); }},
        {"split-rows", "N", "Exactly this many rows in each part but the last, such as 10M.",
         [](auto& o, auto& v) { o.split_rows = parse_count(v); }},
        {"split-size", "SIZE",
         "At most this many stored bytes in each part, such as 250MB. With neither split, 1GB.",
         [](auto& o, auto& v) { o.split_size = parse_size(v); }},
        {"parquet-timestamps", "UNIT",
         "For columns with seven fraction digits: micro (the default), or nano, which holds only the years "
         "1677 to 2262.",
         [](auto& o, auto& v) {
           o.parquet_nanoseconds = choose("unit", v, std::array<std::string_view, 2>{"micro", "nano"}) == 1;
         }}},
       Goes::to_files},
      {"Compression",
       "copy recode",
       {{"compression", "CODEC",
         "gzip, zstd, none, or snappy for Parquet. The default comes from the file's name, and is gzip for a "
         "text dataset and snappy for Parquet. recode keeps that of each file in a tree.",
         [](auto& o, auto& v) { o.codec = parse_codec(v); }},
        {"level", "N", "Compression level: 1 to 9 for gzip (default 2), 1 to 19 for zstd (default 1).",
         [](auto& o, auto& v) { o.level = whole_number(v, 0, 99); }}},
       Goes::to_files},
      {"Output dialect", "copy recode verify",
       dialect_options("out", [](Options& o) -> auto& { return o.out_dialect; }), Goes::to_files},
      {"Losses",
       "copy inspect recode sql",
       {{"allow-loss", "KIND",
         "Permit and count one kind of change to values: time-precision, time-offset, truncate, characters, "
         "nul, "
         "newlines or empty-vs-null.",
         allow_losses, /*may_repeat=*/true}}},
      {"Rejects",
       "copy",
       {{"max-rejects", "N", "Set aside up to this many bad records, and exit 3. The default is 0.",
         [](auto& o, auto& v) { o.max_rejects = v == "0" ? 0 : parse_count(v); }},
        {"rejects", "PATH", "Write those records here, as JSON Lines.",
         [](auto& o, auto& v) { o.rejects = not_blank(v); }}}},
      {"Preview",
       "inspect",
       {{"rows", "N", "How many rows to show. The default is 10.",
         [](auto& o, auto& v) { o.rows_to_show = static_cast<size_t>(whole_number(v, 0, 100)); }}}},
      {"Object stores",
       "copy inspect recode manifest sql doctor verify",
       {{"store-timeout", "SECONDS",
         "Try a request again after it has stalled for this long. The default is 60.",
         [](auto& o, auto& v) { o.s3.patience.silence = std::chrono::seconds(whole_number(v, 1, 86'400)); }},
        {"s3-endpoint", "URL", "A store other than AWS. The default is AWS_ENDPOINT_URL.",
         [](auto& o, auto& v) { o.s3.endpoint = not_blank(v); }},
        {"s3-region", "REGION", "The default is AWS_REGION or the profile's. The bucket's own overrides it.",
         [](auto& o, auto& v) { o.s3.region = not_blank(v); }},
        {"s3-sse", "KIND", "Server-side encryption: AES256, aws:kms or aws:kms:dsse.",
         [](auto& o, auto& v) { o.s3.encryption = kEncryptions.at(choose("encryption", v, kEncryptions)); }},
        {"s3-sse-kms-key-id", "KEY", "The KMS key to encrypt with. It implies aws:kms.",
         [](auto& o, auto& v) { o.s3.kms_key_id = not_blank(v); }}}},
      {"Resources",
       "copy recode verify run finalize",
       {{"threads", "N", "Worker threads. The default is the number of cores.",
         [](auto& o, auto& v) { o.budget.threads = static_cast<unsigned>(whole_number(v, 1, 1024)); }},
        {"memory", "SIZE", "The memory budget, at least 64MiB. The default is 512MiB.", set_memory}}},
      {"Running",
       "copy recode manifest run submit",
       {{"dry-run", "", "Show the plan and its SQL. No rows are read, and nothing is written.",
         [](auto& o, auto& /*v*/) { o.dry_run = true; }},
        {"quiet", "", "Show no progress and no summary, only errors and losses.",
         [](auto& o, auto& /*v*/) { o.quiet = true; }}}},
      {"Reporting",
       "copy inspect recode manifest doctor verify run plan status finalize",
       {{"json", "", "Print the outcome as JSON: on standard output, or on standard error if rows go there.",
         [](auto& o, auto& /*v*/) { o.json = true; }}}},
  };
}

}  // namespace tablehaul
