#include "cli/endpoints/databases.h"

#include <fmt/format.h>

#include "base/system.h"
#include "base/url.h"
#include "cli/endpoints/credentials.h"
#include "db/load/table_pattern.h"
#include "db/mssql/mssql_session.h"
#include "db/mssql/mssql_source.h"
#include "db/odbc/odbc_session.h"
#include "db/odbc/odbc_source.h"
#include "db/postgres/postgres_session.h"
#include "db/postgres/postgres_source.h"
#include "db/sqlite/sqlite_session.h"
#include "db/sqlite/sqlite_source.h"
#include "job/table_name.h"
#include "warehouse/teradata/teradata_source.h"

namespace tablehaul {
namespace {

constexpr std::string_view kSqlitePrefix = "sqlite:";
constexpr std::string_view kOdbcPrefix = "odbc:";

bool is_postgres(const std::string& endpoint) {
  return scheme_of(endpoint) == "postgres" || scheme_of(endpoint) == "postgresql" || is_redshift(endpoint);
}

std::string sqlite_path(const std::string& endpoint) {
  std::string path = endpoint.substr(kSqlitePrefix.size());
  if (path.starts_with("//")) path.erase(0, 2);
  refuse_secrets_in_path(path);
  return path;
}

mssql::Settings mssql_settings(const std::string& endpoint, const Secrets& secrets,
                               const std::stop_token& stop) {
  using mssql::Authentication;
  mssql::Settings settings = mssql::parse_endpoint(endpoint);
  const std::string_view into = secrets.takes_plain_ones ? "" : "into-";
  const bool names_nobody = settings.authentication == Authentication::sql && settings.user.empty();
  const bool wants_token =
      settings.authentication == Authentication::access_token && settings.access_token.empty();
  if (names_nobody || wants_token || !secrets.token_file().empty()) {
    settings.authentication = Authentication::access_token;
    settings.access_token = trim(secrets.token().value_or(""));
    if (settings.access_token.empty()) {
      throw Error(Cause::usage, "the endpoint names no user, and no access token is given",
                  fmt::format("Write mssql://user@host/database, add ?authentication=kerberos or entra, or "
                              "pass --{}access-token-file.",
                              into));
    }
  }
  if (settings.authentication != Authentication::sql &&
      settings.authentication != Authentication::entra_service_principal)
    return settings;
  if (!settings.password) settings.password = secrets.password();
  if (!settings.password && secrets.takes_plain_ones) settings.password = environment("SQLCMDPASSWORD");
  if (!settings.password) settings.password = prompt_once(settings.describe(), stop);
  if (!settings.password) {
    throw Error(Cause::usage, "no password is given for " + settings.describe(),
                fmt::format("Set TABLEHAUL_{}PASSWORD, or pass --{}password-file.",
                            into.empty() ? "" : "INTO_", into));
  }
  return settings;
}

postgres::Settings postgres_settings(const std::string& endpoint, const Secrets& secrets,
                                     const std::stop_token& stop) {
  postgres::Settings settings = postgres::parse_endpoint(endpoint);
  if (const auto password = secrets.password()) settings.keywords.try_emplace("password", *password);
  const bool is_pgpassword_taken = !secrets.takes_plain_ones && is_postgres(secrets.options.endpoints[0]) &&
                                   environment("PGPASSWORD") && !Secrets{secrets.options}.password();
  if (is_pgpassword_taken && settings.effective("service").empty()) settings.keywords.try_emplace("password");
  settings.ask_password = [account = settings.describe(), stop] { return prompt_once(account, stop); };
  return settings;
}

odbc::Settings odbc_settings(const std::string& endpoint, const Secrets& secrets) {
  return {.connection_string = endpoint.substr(kOdbcPrefix.size()), .password = secrets.password()};
}

bool has_own_secret(const std::string& endpoint) {
  if (endpoint.starts_with(kOdbcPrefix)) return sets_password(endpoint);
  if (is_teradata(endpoint)) return teradata::parse_endpoint(endpoint).password.has_value();
  if (is_postgres(endpoint)) return postgres::parse_endpoint(endpoint).keywords.contains("password");
  const mssql::Settings settings = mssql::parse_endpoint(endpoint);
  return settings.password || !settings.access_token.empty();
}

// One server must never be sent another's password.
bool may_share_secrets(const std::string& source, const std::string& destination) {
  const auto account = [](const std::string& endpoint) {
    const std::string described = describe_database(endpoint);
    return endpoint.starts_with(kOdbcPrefix)
               ? described
               : described.substr(0, described.find('/', described.find("://") + 3));
  };
  if (!is_database(source) || source.starts_with(kSqlitePrefix) || has_own_secret(source)) return true;
  return account(source) == account(destination);
}

Secrets secrets_of_destination(const std::string& endpoint, const Options& options) {
  return {options, /*is_destination=*/true, may_share_secrets(options.endpoints[0], endpoint)};
}

loading::Connect connector(const std::string& endpoint, const Secrets& secrets, const std::stop_token& stop) {
  if (endpoint.starts_with(kSqlitePrefix))
    return std::bind_front(secrets.is_destination ? sqlite::open_session : sqlite::open_session_to_read,
                           sqlite_path(endpoint));
  if (endpoint.starts_with(kOdbcPrefix))
    return std::bind_front(odbc::open_session, odbc_settings(endpoint, secrets));
  if (is_postgres(endpoint))
    return std::bind_front(postgres::open_session, postgres_settings(endpoint, secrets, stop));
  return std::bind_front(mssql::open_session, mssql_settings(endpoint, secrets, stop));
}

std::unique_ptr<Source> make_teradata_source(const std::string& endpoint, const Options& options,
                                             const SourceContext& context, const std::stop_token& stop) {
  if (context.rejects == nullptr)
    throw Error(Cause::usage, "Teradata is reached only through its export programs",
                "Try it with tablehaul inspect, --schema and --table.");
  if (options.selection.isolation)
    throw Error(Cause::usage, "--isolation is not for Teradata",
                "Start a --query with LOCKING ROW FOR ACCESS.");
  teradata::Settings settings = teradata::parse_endpoint(endpoint);
  if (!settings.password) settings.password = Secrets{options}.password();
  if (!settings.password && !options.dry_run) settings.password = prompt_once(settings.describe(), stop);
  if (!settings.password && !options.dry_run)
    throw Error(Cause::usage, "no password is given for " + settings.describe(),
                "Set TABLEHAUL_PASSWORD, or pass --password-file.");
  InputOptions input = options.input;
  input.budget = options.budget;
  input.note = context.note;
  return teradata::make_source(std::move(settings), options.selection, std::move(input), *context.rejects);
}

void check_load_options(const Options& options, const loading::LoadOptions& load) {
  const std::string& endpoint = options.endpoints[1];
  if (load.commits_batches && (!load.batch_rows || load.mode != Mode::append || load.connections > 1 ||
                               !loading::TablePattern(load.into).fields().empty()))
    throw Error(Cause::usage,
                "--commit-batches needs --batch-size, and --mode append into one table over one connection");
  // SQLite would take these for a database in memory, and lose every row.
  if (endpoint.starts_with(kSqlitePrefix) &&
      (sqlite_path(endpoint).empty() || sqlite_path(endpoint) == ":memory:" ||
       sqlite_path(endpoint).starts_with("file:")))
    throw Error(Cause::usage, "sqlite: needs the path of a file");
  check_key_option(options);
  const loading::ExternalPlace& external = load.external;
  if (external != loading::ExternalPlace() &&
      (external.location.empty() || external.data_source.empty() || external.file_format.empty()))
    throw Error(Cause::usage,
                "a new external table needs all of --external-location, --external-data-source and "
                "--external-file-format");
  if ((endpoint.starts_with(kOdbcPrefix) || !mssql::is_endpoint(endpoint)) &&
      (load.hints != loading::BulkHints() || load.creates_external()))
    throw Error(
        Cause::usage,
        "--tablock, --order, --fire-triggers, --check-constraints and external tables are for SQL Server");
}

}  // namespace

std::string describe_database(const std::string& endpoint) {
  if (endpoint.starts_with(kOdbcPrefix))
    return odbc::Settings{.connection_string = endpoint.substr(kOdbcPrefix.size())}.describe();
  if (is_teradata(endpoint)) return teradata::parse_endpoint(endpoint).describe();
  if (endpoint.starts_with(kSqlitePrefix)) return std::string(kSqlitePrefix) + sqlite_path(endpoint);
  return is_postgres(endpoint) ? postgres::parse_endpoint(endpoint).describe()
                               : mssql::parse_endpoint(endpoint).describe();
}

bool is_teradata(const std::string& endpoint) { return scheme_of(endpoint) == "teradata"; }
bool is_redshift(const std::string& endpoint) { return scheme_of(endpoint) == "redshift"; }

postgres::Settings redshift_settings(const std::string& endpoint, const Options& options,
                                     const std::stop_token& stop) {
  return postgres_settings(endpoint, secrets_of_destination(endpoint, options), stop);
}

bool is_database(const std::string& endpoint) {
  return endpoint.starts_with(kSqlitePrefix) || endpoint.starts_with(kOdbcPrefix) || is_teradata(endpoint) ||
         is_postgres(endpoint) || mssql::is_endpoint(endpoint);
}

std::unique_ptr<Source> make_database_source(const std::string& endpoint, const Options& options,
                                             const SourceContext& context, const std::stop_token& stop) {
  const Selection& selection = options.selection;
  const StepReport& report = context.report;
  if (selection.table.empty() == selection.query.empty())
    throw Error(Cause::usage, "give either --table or --query");
  if (selection.table.empty() && (!selection.where.empty() || !selection.columns.empty())) {
    throw Error(Cause::usage, "--where and --columns go with --table",
                "A --query is sent as it is, so put them in its SQL.");
  }
  const Secrets secrets =
      context.is_destination ? secrets_of_destination(endpoint, options) : Secrets{options};
  if (is_teradata(endpoint)) return make_teradata_source(endpoint, options, context, stop);
  if (endpoint.starts_with(kOdbcPrefix))
    return odbc::make_source(odbc_settings(endpoint, secrets), selection, report);
  if (is_redshift(endpoint) && !selection.table.empty())
    throw Error(Cause::usage, "Redshift can be read only with --query");
  if (endpoint.starts_with(kSqlitePrefix)) return sqlite::make_source(sqlite_path(endpoint), selection);
  if (is_postgres(endpoint))
    return postgres::make_source(postgres_settings(endpoint, secrets, stop), selection, report);
  return mssql::make_source(mssql_settings(endpoint, secrets, stop), selection, report);
}

loading::Connect connector_of_source(const Options& options, const std::stop_token& stop) {
  const std::string& source = options.endpoints[0];
  return is_database(source) && !is_redshift(source) && !is_teradata(source)
             ? connector(source, {options}, stop)
             : nullptr;
}

loading::Connect connector_of_destination(const Options& options, const std::stop_token& stop) {
  const std::string& destination = options.endpoints[1];
  if (!is_database(destination) || is_redshift(destination) || is_teradata(destination)) return nullptr;
  return connector(destination, secrets_of_destination(destination, options), stop);
}

std::vector<std::string> table_to_load(const Options& options) {
  if (!options.load.into.empty()) return options.load.into;
  if (options.selection.table.empty())
    throw Error(Cause::usage, "a database needs --into, to name the table");
  return {loading::TablePattern::escape(options.selection.table.back())};
}

void check_key_option(const Options& options) {
  if (!options.load.key.empty() && options.mode != Mode::upsert && options.mode != Mode::create)
    throw Error(Cause::usage, "--key is for --mode upsert, or names the primary key under --mode create");
}

loading::Load make_load(const Options& options, const std::stop_token& stop) {
  const std::string& destination = options.endpoints[1];
  loading::Load load{
      .database = describe_database(destination), .options = options.load, .is_dry = options.dry_run};
  load.options.mode = options.mode;
  load.options.rules = options.input.rules;
  load.options.budget = options.budget;
  if (is_teradata(destination))
    throw Error(Cause::usage, "teradata:// can only be read", "Load Teradata through odbc:.");
  load.options.into = table_to_load(options);
  check_load_options(options, load.options);
  load.connect_to_source = connector_of_source(options, stop);
  // The catalog of another database is out of reach.
  load.source_table = table_named(options.selection.table);
  load.connect = connector_of_destination(options, stop);
  return load;
}

std::optional<Catalog> known_catalog(const loading::Connect& connect, const std::stop_token& stop) {
  if (!connect) return std::nullopt;
  Catalog catalog(connect(stop));
  return catalog.is_known() ? std::optional(std::move(catalog)) : std::nullopt;
}

}  // namespace tablehaul
