#include "db/mssql/connection.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>

#include "base/quantity.h"
#include "db/mssql/browser.h"
#include "db/mssql/entra.h"
#include "db/mssql/kerberos.h"
#include "db/mssql/tds/value_decoder.h"
#include "table/column_text.h"

namespace tablehaul::mssql {
namespace {

using tds::Encryption;
using tds::PacketType;

constexpr uint16_t kDefaultPort = 1433;
constexpr int kMostRedirects = 5;

std::string this_host() {
  std::array<char, 129> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

Encryption encryption_to_ask(Encrypt encrypt) {
  if (encrypt == Encrypt::mandatory) return Encryption::on;
  // Strict connections are encrypted already, so they ask for nothing more.
  return encrypt == Encrypt::optional ? Encryption::login_only : Encryption::not_supported;
}

std::string name_in_certificate(const std::string& given, const std::string& host) {
  if (!given.starts_with("*.")) return given.empty() ? host : given;
  // Azure's own connection strings give "*.database.windows.net", which stands for any host there.
  return host.ends_with(given.substr(1)) ? host : "any" + given.substr(1);
}

Error login_failure(const tds::LoginReply& reply) {
  if (reply.errors.empty()) return tds::malformed("the login was neither accepted nor refused");
  Error said = tds::server_error(reply.errors);
  if (said.cause() == Cause::permission || said.retry_may_help()) return said;
  return {Cause::login, fmt::format("the login failed: {}", said.what()),
          "Check the user, the password or token, and the database's name."};
}

}  // namespace

Connection::Connection(const Settings& settings, const std::stop_token& stop, const StepReport& report)
    : settings_(settings), stop_(stop) {
  if (settings_.authentication > Authentication::access_token)
    settings_.access_token = entra_module().fetch_token(settings);
  deadline_ = deadline_after(settings.connect_timeout);
  tds::Redirect target{.host = settings.host, .port = settings.port.value_or(kDefaultPort)};
  if (!settings.port && !settings.instance.empty())
    target.port = find_instance_port(settings, deadline_, stop);

  for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
    const tds::LoginReply reply = log_in(target.host, target.port, report);
    if (!reply.redirect) {
      packet_size_ = reply.packet_size.value_or(packet_size_);
      deadline_ = kNoDeadline;
      report(Cause::login, fmt::format("{}, database {}, packets of {} bytes",
                                       reply.server_version.value_or(""), reply.database, packet_size_));
      return;
    }
    target = *reply.redirect;
    report(Cause::login, fmt::format("redirected to {}:{}", target.host, target.port));
  }
  throw Error(Cause::login, fmt::format("the server redirected the login more than {} times", kMostRedirects),
              "Check the routing lists of the availability group.");
}

Connection::~Connection() {
  try {
    if (!packets_->at_message_end()) cancel();
  } catch (...) {  // NOLINT(bugprone-empty-catch): closing the socket ends the statement too, only later
  }
}

size_t Connection::read(std::span<char> into) {
  // A server may think for hours between packets, but it sends each one whole.
  const bool is_overdue_soon = packets_->is_inside_packet() && settings_.query_timeout.count() == 0;
  socket_->limit_waits(deadline_, is_overdue_soon ? 3 * kKeepAlive : settings_.query_timeout);
  return tls_ ? tls_->read(into) : socket_->read(into);
}

void Connection::write(std::string_view bytes) { tls_ ? tls_->write(bytes) : socket_->write(bytes); }

void Connection::start_tls(const std::string& host, Stream& handshake) {
  const bool is_strict = settings_.encrypt == Encrypt::strict;
  tls_ = std::make_unique<Tls>(
      TlsOptions{.host = name_in_certificate(settings_.host_name_in_certificate, host),
                 .verify = !settings_.trust_server_certificate,
                 .ca_file = settings_.ca_file,
                 .application = is_strict ? "tds/8.0" : "",
                 .allow_version_1_3 = is_strict},  // it cannot travel in PRELOGIN packets
      handshake, *socket_);
}

// Everything before the login itself. Returns the login, less its credentials.
tds::Login Connection::negotiate(const std::string& host, const StepReport& report) {
  const bool has_token = !settings_.access_token.empty();
  if (settings_.encrypt == Encrypt::strict) start_tls(host, *socket_);
  const Encryption asked = encryption_to_ask(settings_.encrypt);
  send(PacketType::prelogin,
       tds::encode_prelogin({.encryption = asked, .wants_token = has_token}, settings_.instance));
  const tds::Prelogin answer = tds::decode_prelogin(packets_->read_message());

  if (settings_.encrypt == Encrypt::off) {
    if (answer.encryption == Encryption::on || answer.encryption == Encryption::required) {
      throw Error(Cause::tls, "the server requires encryption", "Remove encrypt=off.");
    }
  } else if (!tls_ && answer.encryption != Encryption::not_supported) {
    tds::HandshakeCarrier carrier(*socket_);
    start_tls(host, carrier);
  }
  encrypts_only_login_ = asked == Encryption::login_only && answer.encryption == Encryption::login_only;
  if (!tls_ && has_token)
    throw Error(Cause::tls, "an access token is never sent unencrypted", "Use encrypt=mandatory.");
  if (!tls_ && asked == Encryption::on) {
    throw Error(Cause::tls, "the server does not offer encryption",
                "Give it a certificate, or add encrypt=off (for bcp, -Yo) to send the password and the rows "
                "in the clear.");
  }
  report(Cause::tls,
         tls_ ? tls_->describe() + (encrypts_only_login_ ? ", for the login only" : "") : "not used");

  tds::Login login;
  login.is_strict = settings_.encrypt == Encrypt::strict;
  const size_t largest_packet = tls_ && !encrypts_only_login_ ? 16'383 : 32'767;
  login.packet_size = std::min(settings_.packet_size.value_or(largest_packet), largest_packet);
  login.echo_wants_token = answer.wants_token;
  return login;
}

tds::LoginReply Connection::log_in(const std::string& server, uint16_t port, const StepReport& report) {
  const std::string host = server.substr(0, server.find('\\'));  // a redirect may name an instance too
  tls_.reset();
  socket_ = std::make_unique<Socket>(host, port, deadline_, stop_, report);
  packets_ = std::make_unique<tds::PacketReader>(static_cast<Stream&>(*this));

  tds::Login login = negotiate(host, report);
  login.client_host = this_host();
  login.application = settings_.application_name;
  login.server = server;
  login.database = settings_.database;
  login.is_read_only = settings_.is_read_only;
  login.access_token = settings_.access_token;
  std::optional<KerberosExchange> kerberos;
  if (settings_.authentication == Authentication::kerberos) {
    const std::string& given = settings_.service_principal_name;
    login.kerberos_token =
        kerberos.emplace(given.empty() ? fmt::format("MSSQLSvc/{}:{}", host, port) : given).step({});
  } else if (settings_.authentication == Authentication::sql) {
    login.user = settings_.user;
    login.password = settings_.password.value_or("");
  }
  send(PacketType::login, tds::encode_login(login));
  if (encrypts_only_login_) tls_.reset();

  tds::LoginReply reply = read_login_reply({});
  while (kerberos && !reply.kerberos_token.empty()) {
    const std::string answer = kerberos->step(std::exchange(reply.kerberos_token, {}));
    if (reply.server_version) break;
    if (!answer.empty()) send(PacketType::sspi, answer);
    reply = read_login_reply(std::move(reply));
  }
  if (!reply.errors.empty() || (!reply.server_version && !reply.redirect)) throw login_failure(reply);
  if (kerberos && !kerberos->is_complete())
    throw Error(Cause::login, "the server did not prove its identity to Kerberos");
  return reply;
}

tds::LoginReply Connection::read_login_reply(tds::LoginReply reply) {
  const std::string message = packets_->read_message();
  for (tds::MemoryCursor in(message); !in.rest().empty();) tds::read_login_token(in, reply);
  return reply;
}

std::unique_ptr<tds::ResultReader> Connection::execute(std::string_view sql) {
  // What is left of a batch that failed.
  for (Buffer rest; packets_->pull(rest);) rest.clear();
  send(PacketType::sql_batch, tds::encode_sql_batch(sql, transaction_));
  return std::make_unique<tds::ResultReader>(*packets_, &transaction_);
}

std::vector<std::vector<std::string>> Connection::query(std::string_view sql) {
  const std::unique_ptr<tds::ResultReader> result = execute(sql);
  const size_t width = result->columns().size();
  std::vector<std::vector<std::string>> values;
  Losses none;
  Column column;
  RawRows rows;
  for (result->fetch(rows, kMiB); rows.rows > 0; rows.clear(), result->fetch(rows, kMiB)) {
    const size_t first = values.size();
    values.resize(first + rows.rows);
    for (size_t index = 0; index < width; ++index) {
      const RawColumn raw{.bytes = rows.bytes.data(),
                          .cells = rows.cells.as<Cell>() + index,
                          .stride = width,
                          .rows = rows.rows};
      tds::make_value_decoder(result->columns()[index])(
          raw, column, {.column = "catalog", .first_row = 0, .losses = &none});
      for (size_t row = 0; row < rows.rows; ++row)
        values[first + row].push_back(column.is_null(row) ? "" : text_at(column, row));
    }
  }
  return values;
}

std::vector<std::string> Connection::query_column(std::string_view sql) {
  std::vector<std::string> values;
  for (std::vector<std::string>& row : query(sql)) {
    if (!row.front().empty()) values.push_back(std::move(row.front()));
  }
  return values;
}

std::optional<uint64_t> Connection::read_count(tds::ResultReader& reply) {
  RawRows rows;
  for (reply.fetch(rows, kMiB); rows.rows > 0; reply.fetch(rows, kMiB)) rows.clear();
  return reply.rows_affected();
}

std::optional<uint64_t> Connection::run(std::string_view sql) { return read_count(*execute(sql)); }

void Connection::begin_bulk() {
  bulk_.emplace(static_cast<Stream&>(*this), PacketType::bulk_load, packet_size_, !tls_);
}

bool Connection::send_bulk(std::string_view tokens) {
  try {
    if (bulk_) bulk_->add(tokens);
  } catch (const Error& lost) {
    // A server that hangs up may have said why.
    if (lost.cause() == Cause::tcp && socket_->has_input()) const tds::ResultReader reply(*packets_);
    throw;
  }
  return !socket_->has_input();
}

std::optional<uint64_t> Connection::end_bulk(std::string_view last_tokens) {
  send_bulk(last_tokens);
  if (bulk_) bulk_->finish();
  bulk_.reset();
  tds::ResultReader reply(*packets_, &transaction_);
  return read_count(reply);
}

// Closing with unread data would reset the connection, and could drop the request with it. So read on,
// briefly, until the server confirms.
void Connection::cancel() {
  socket_->obey({});
  deadline_ = deadline_after(std::chrono::seconds(1));
  socket_->limit_waits(deadline_, {});
  send(PacketType::attention, {});
  std::string tail;
  for (Buffer bytes;; packets_->begin_message()) {
    for (; packets_->pull(bytes); bytes.clear()) {
      tail += bytes.view();
      tail.erase(0, tail.size() - std::min(tail.size(), tds::Done::kSize + 1));
    }
    tds::MemoryCursor last_token(tail);
    if (tds::is_done(last_token.number<tds::Token>()) && tds::read_done(last_token).was_cancelled) return;
  }
}

}  // namespace tablehaul::mssql
