#include "cli/endpoints.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/system.h"
#include "base/text.h"
#include "base/url.h"
#include "cli/secrets.h"
#include "dataset/dataset_destination.h"
#include "dataset/file_destination.h"
#include "db/mssql/mssql_source.h"
#include "db/postgres/postgres_source.h"
#include "db/sqlite/sqlite_source.h"
#include "store/local_store.h"
#include "store/stream_store.h"

namespace tablehaul {
namespace {

constexpr std::string_view kSqlitePrefix = "sqlite:";
constexpr uint64_t kDefaultPartSize = 1'000'000'000;  // the most that Redshift recommends

bool is_postgres(const std::string& endpoint) {
  return scheme_of(endpoint) == "postgres" || scheme_of(endpoint) == "postgresql";
}

std::optional<std::string> secret_from(const std::string& file, const char* variable) {
  return file.empty() ? environment(variable) : read_secret_file(file);
}

void add_credentials(mssql::Settings& settings, const Options& options, const std::stop_token& stop) {
  using mssql::Authentication;
  const bool names_nobody = settings.authentication == Authentication::sql && settings.user.empty();
  const bool wants_token =
      settings.authentication == Authentication::access_token && settings.access_token.empty();
  if (names_nobody || wants_token || !options.access_token_file.empty()) {
    settings.authentication = Authentication::access_token;
    settings.access_token =
        trim(secret_from(options.access_token_file, "TABLEHAUL_ACCESS_TOKEN").value_or(""));
    if (settings.access_token.empty()) {
      throw Error(Cause::usage, "the endpoint names no user, and no access token is given",
                  "Write mssql://user@host/database, add ?authentication=kerberos or entra, or pass "
                  "--access-token-file.");
    }
  }
  if (settings.authentication != Authentication::sql &&
      settings.authentication != Authentication::entra_service_principal)
    return;
  if (!settings.password) settings.password = secret_from(options.password_file, "TABLEHAUL_PASSWORD");
  if (!settings.password) settings.password = environment("SQLCMDPASSWORD");
  if (!settings.password) settings.password = prompt_for_password(settings.describe(), stop);
  if (!settings.password) {
    throw Error(Cause::usage, "no password is given for " + settings.describe(),
                "Set TABLEHAUL_PASSWORD, or pass --password-file.");
  }
}

void add_credentials(postgres::Settings& settings, const Options& options, const std::stop_token& stop) {
  if (const auto password = secret_from(options.password_file, "TABLEHAUL_PASSWORD"))
    settings.keywords.try_emplace("password", *password);
  settings.ask_password = [account = settings.describe(), stop] {
    return prompt_for_password(account, stop);
  };
}

struct BucketAndKey {
  std::string bucket;
  std::string key;
};

BucketAndKey split_s3_url(const std::string& url) {
  const std::string path = url.substr(std::string_view("s3://").size());
  const size_t slash = path.find('/');
  BucketAndKey split{.bucket = path.substr(0, slash),
                     .key = slash == std::string::npos ? "" : path.substr(slash + 1)};
  if (split.bucket.empty() || split.bucket.find_first_of(":@") != std::string::npos) {
    throw Error(Cause::usage, "an S3 URL is s3://bucket/key",
                "Credentials come from the AWS variables or profile.");
  }
  // Clients and stores disagree on whether these collapse, so the files could land elsewhere.
  const std::string names = "/" + split.key;
  if (names.contains("//") || (names + "/").contains("/./") || (names + "/").contains("/../")) {
    throw Error(Cause::usage, fmt::format("{} has an empty, . or .. name in its key", url),
                "Check for an unset variable.");
  }
  return split;
}

S3Options s3_options(const Options& options) {
  S3Options s3 = options.s3;
  if (!s3.kms_key_id.empty() && s3.encryption.empty()) s3.encryption = "aws:kms";
  if (!s3.kms_key_id.empty() && s3.encryption == "AES256")
    throw Error(Cause::usage, "a KMS key needs --s3-sse aws:kms");
  return s3;
}

// Takes the last extension off `name`, in lower case.
std::string take_extension(std::filesystem::path& name) {
  const std::string extension = to_lower(name.extension().string());
  name.replace_extension();
  return extension;
}

}  // namespace

bool is_database(const std::string& endpoint) {
  return endpoint.starts_with(kSqlitePrefix) || is_postgres(endpoint) || mssql::is_endpoint(endpoint);
}

std::unique_ptr<Source> make_source(const std::string& endpoint, const Options& options,
                                    const std::stop_token& stop, const StepReport& report) {
  if (!is_database(endpoint)) {
    throw Error(Cause::usage, "the source is not a database that tablehaul can read",
                "Give mssql://…, a JDBC or ADO.NET connection string, postgres://… or sqlite:PATH.");
  }
  const Selection& selection = options.selection;
  if (selection.table.empty() == selection.query.empty())
    throw Error(Cause::usage, "give either --table or --query");
  if (selection.table.empty() && (!selection.where.empty() || !selection.columns.empty())) {
    throw Error(Cause::usage, "--where and --columns go with --table",
                "A --query is sent as it is, so put them in its SQL.");
  }
  if (endpoint.starts_with(kSqlitePrefix)) {
    std::string path = endpoint.substr(kSqlitePrefix.size());
    if (path.starts_with("//")) path.erase(0, 2);
    return sqlite::make_source(std::move(path), selection);
  }
  if (is_postgres(endpoint)) {
    postgres::Settings settings = postgres::parse_endpoint(endpoint);
    add_credentials(settings, options, stop);
    return postgres::make_source(std::move(settings), selection, report);
  }
  mssql::Settings settings = mssql::parse_endpoint(endpoint);
  add_credentials(settings, options, stop);
  return mssql::make_source(std::move(settings), selection, report);
}

Location locate(const std::string& endpoint, const Options& options) {
  if (scheme_of(endpoint) == "s3") {
    BucketAndKey split = split_s3_url(endpoint);
    return {.store = make_s3_store(split.bucket, s3_options(options), options.budget.uploads()),
            .key = std::move(split.key)};
  }
  // A mistyped connection string must not become the name of a file.
  if (endpoint.empty() || scheme_of(endpoint) || is_database(endpoint) ||
      (endpoint.contains(';') && mask_secrets(endpoint) != endpoint) || endpoint.starts_with("s3:") ||
      endpoint.starts_with("odbc:") || endpoint.starts_with('@')) {
    throw Error(Cause::usage, "the destination is not one that tablehaul can write",
                "Give a path, s3://bucket/key or - for standard output. End it in / for a dataset.");
  }
  if (!options.s3.encryption.empty() || !options.s3.kms_key_id.empty()) {
    throw Error(Cause::usage, "server-side encryption is asked for, but the destination is not in S3");
  }
  if (is_stream(endpoint)) return {.store = make_stream_store(), .key = endpoint};
  std::error_code ignored;
  const bool lacks_slash = !endpoint.ends_with('/') && std::filesystem::is_directory(endpoint, ignored);
  return {.store = make_local_store(), .key = lacks_slash ? endpoint + "/" : endpoint};
}

void probe_store(const std::string& endpoint, const Options& options, const StepReport& report,
                 const std::stop_token& stop) {
  if (scheme_of(endpoint) != "s3") return;
  const BucketAndKey split = split_s3_url(endpoint);
  probe_s3(split.bucket, split.key, s3_options(options), report, stop);
}

OutputOptions output_options(const Location& location, const Options& options) {
  std::filesystem::path name = std::filesystem::path(location.key).filename();
  std::string extension = take_extension(name);
  std::optional<Codec> named_codec;
  if (extension == ".gz" || extension == ".gzip") named_codec = Codec::gzip;
  if (extension == ".zst" || extension == ".zstd") named_codec = Codec::zstd;
  if (named_codec) extension = take_extension(name);
  for (const std::string_view other : {".parquet", ".json", ".jsonl", ".ndjson", ".avro", ".orc", ".xls",
                                       ".xlsx", ".bz2", ".xz", ".zip", ".lz4"}) {
    if (extension == other && !options.out_format) {
      throw Error(Cause::usage, fmt::format("tablehaul cannot write {} files", extension),
                  "Name the file .csv or .tsv, with .gz or .zst if wanted, or give --out-format.");
    }
  }
  const Codec codec =
      options.codec.value_or(named_codec.value_or(location.is_folder() ? Codec::gzip : Codec::none));
  if (named_codec && codec != named_codec) {
    throw Error(Cause::usage,
                fmt::format("--compression {} contradicts the name {}", name_of(codec), location.url()));
  }
  OutputOptions output{
      .mode = options.mode,
      .dialect = Dialect::of(
          options.out_format.value_or(std::string(format_for_extension(extension).value_or("csv"))),
          options.out_dialect),
      .compression = Compression::of(codec, options.level),
      .split_rows = options.split_rows,
      .split_size = options.split_size,
      .budget = options.budget};
  if (location.is_folder() && !output.split_rows && !output.split_size) output.split_size = kDefaultPartSize;
  return output;
}

std::unique_ptr<Destination> make_destination(const Location& location, const OutputOptions& output) {
  return location.is_folder() ? make_dataset_destination(location, output)
                              : make_file_destination(location, output);
}

}  // namespace tablehaul
