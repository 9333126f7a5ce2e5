#include "cli/options.h"

#include <fmt/format.h>

#include <array>

#include "base/error.h"
#include "base/quantity.h"
#include "base/text.h"

namespace tablehaul {
namespace {

constexpr std::array<std::string_view, 4> kModeNames{"create", "append", "replace", "upsert"};
constexpr std::array<std::string_view, 3> kEncryptions{"AES256", "aws:kms", "aws:kms:dsse"};

int whole_number(const std::string& text, int least, int most) {
  const std::optional<uint64_t> number = parse_unsigned(text);
  if (!number || std::cmp_less(*number, least) || std::cmp_greater(*number, most)) {
    throw Error(Cause::usage, fmt::format("'{}' is not a whole number from {} to {}", text, least, most));
  }
  return static_cast<int>(*number);
}

bool yes_or_no(const std::string& text) {
  const std::optional<bool> answer = parse_boolean(text);
  if (!answer) throw Error(Cause::usage, fmt::format("'{}' is neither yes nor no", text));
  return *answer;
}

// An unset shell variable must not turn a filtered copy into a whole one.
const std::string& not_blank(const std::string& text) {
  if (trim(text).empty()) throw Error(Cause::usage, "the value is empty");
  return text;
}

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

std::vector<OptionGroup> declare_options() {
  return {
      {"Table",
       "copy doctor",
       {{"table", "NAME", "The table or view to read, such as dbo.orders or [my schema].[my table].",
         [](auto& o, auto& v) { o.selection.table = split_names(v, '.'); }}}},
      {"Rows to read",
       "copy",
       {{"query", "SQL", "Read the result of this SQL instead. It is sent as it is, once.",
         [](auto& o, auto& v) { o.selection.query = not_blank(v); }},
        {"where", "SQL", "Read only the table's rows that meet this condition.",
         [](auto& o, auto& v) { o.selection.where = not_blank(v); }},
        {"columns", "A,B", "Read only these columns of the table, in this order.",
         [](auto& o, auto& v) { o.selection.columns = split_names(v, ','); }},
        {"isolation", "LEVEL",
         "snapshot, read-committed, repeatable-read, serializable or read-uncommitted (NOLOCK). A table is "
         "read "
         "under snapshot where the database allows it.",
         [](auto& o, auto& v) { o.selection.isolation = parse_isolation(v); }}}},
      {"Credentials",
       "copy doctor",
       {{"password-file", "PATH", "Take the database password from this file.",
         [](auto& o, auto& v) { o.password_file = not_blank(v); }},
        {"access-token-file", "PATH", "Log in to SQL Server with the Entra access token in this file.",
         [](auto& o, auto& v) { o.access_token_file = not_blank(v); }}}},
      {"Output",
       "copy",
       {{"mode", "MODE",
         "create (the default) refuses a destination that holds data; replace; append, to a dataset.",
         [](auto& o, auto& v) { o.mode = static_cast<Mode>(choose("mode", v, kModeNames)); }},
        {"out-format", "FORMAT",
         "csv, tsv, escaped or postgres. The default comes from the file's name, or is csv.",
         [](auto& o, auto& v) { o.out_format = v; }},
        {"out-delimiter", "TEXT", "What separates fields, of any length. \\t, \\n and 0x0102 are understood.",
         [](auto& o, auto& v) { o.out_dialect.delimiter = parse_dialect_bytes(v); }},
        {"out-row-terminator", "TEXT", "What ends each row, of any length.",
         [](auto& o, auto& v) { o.out_dialect.row_terminator = parse_dialect_bytes(v); }},
        {"out-quote", "CHAR", "The character that encloses values, or none.",
         [](auto& o, auto& v) { o.out_dialect.quote = character_or_none(v); }},
        {"out-escape", "CHAR", "The character that precedes a special one, or none.",
         [](auto& o, auto& v) { o.out_dialect.escape = character_or_none(v); }},
        {"out-null", "TEXT", "What stands for NULL, exactly as typed.",
         [](auto& o, auto& v) { o.out_dialect.null = v; }},
        {"out-header", "yes|no", "Whether each file starts with the column names.",
         [](auto& o, auto& v) { o.out_dialect.header = yes_or_no(v); }},
        {"compression", "CODEC",
         "gzip, zstd or none. The default comes from the file's name, and is gzip for a dataset.",
         [](auto& o, auto& v) { o.codec = parse_codec(v); }},
        {"level", "N", "Compression level: 1 to 9 for gzip (default 2), 1 to 19 for zstd (default 1).",
         [](auto& o, auto& v) { o.level = whole_number(v, 0, 99); }},
        {"split-rows", "N", "Exactly this many rows in each part but the last, such as 10M.",
         [](auto& o, auto& v) { o.split_rows = parse_count(v); }},
        {"split-size", "SIZE",
         "At most this many stored bytes in each part, such as 250MB. With neither split, 1GB.",
         [](auto& o, auto& v) { o.split_size = parse_size(v); }},
        {"allow-loss", "KIND",
         "Permit and count one kind of change to values: characters, nul, newlines or empty-vs-null.",
         allow_losses, /*may_repeat=*/true}}},
      {"S3",
       "copy doctor",
       {{"s3-endpoint", "URL", "A store other than AWS. The default is AWS_ENDPOINT_URL.",
         [](auto& o, auto& v) { o.s3.endpoint = not_blank(v); }},
        {"s3-region", "REGION", "The default is AWS_REGION or the profile's. The bucket's own overrides it.",
         [](auto& o, auto& v) { o.s3.region = not_blank(v); }},
        {"s3-sse", "KIND", "Server-side encryption: AES256, aws:kms or aws:kms:dsse.",
         [](auto& o, auto& v) { o.s3.encryption = kEncryptions.at(choose("encryption", v, kEncryptions)); }},
        {"s3-sse-kms-key-id", "KEY", "The KMS key to encrypt with. It implies aws:kms.",
         [](auto& o, auto& v) { o.s3.kms_key_id = not_blank(v); }}}},
      {"Running",
       "copy",
       {{"threads", "N", "Worker threads. The default is the number of cores.",
         [](auto& o, auto& v) { o.budget.threads = static_cast<unsigned>(whole_number(v, 1, 1024)); }},
        {"memory", "SIZE", "The memory budget, at least 64MiB. The default is 512MiB.", set_memory},
        {"dry-run", "", "Show the plan and its SQL. No rows are read, and nothing is written.",
         [](auto& o, auto& /*v*/) { o.dry_run = true; }},
        {"quiet", "", "Show no progress and no summary, only errors and losses.",
         [](auto& o, auto& /*v*/) { o.quiet = true; }}}},
      {"Reporting",
       "copy doctor",
       {{"json", "", "Print the outcome as JSON: on standard output, or on standard error if rows go there.",
         [](auto& o, auto& /*v*/) { o.json = true; }}}},
  };
}

}  // namespace

std::span<const OptionGroup> option_groups() {
  static const std::vector<OptionGroup> kGroups = declare_options();
  return kGroups;
}

std::string_view name_of(Mode mode) { return kModeNames.at(static_cast<size_t>(mode)); }

}  // namespace tablehaul
