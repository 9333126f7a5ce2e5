#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "db/mssql/settings.h"
#include "db/mssql/tds/requests.h"
#include "db/mssql/tds/result_reader.h"
#include "db/selection.h"
#include "net/socket.h"
#include "net/tls.h"

namespace tablehaul::mssql {

inline constexpr Quoting kBrackets{.open = '[', .close = ']'};

inline std::string literal(std::string_view text) { return "N" + enclose(text, '\'', '\''); }

// A login may be denied parts of the catalog, and some servers lack them. This tells such an answer from a
// fault.
inline bool is_refusal(const Error& failure) {
  const Cause cause = failure.cause();
  return (cause == Cause::server || cause == Cause::permission || cause == Cause::missing) &&
         !failure.retry_may_help();
}

// A logged-in session. This is where the TDS codec meets sockets, TLS and credentials.
class Connection final : private Stream {
 public:
  Connection(const Settings& settings, const std::stop_token& stop, const StepReport& report = ignore_steps);

  // Cancels a statement that is still running.
  ~Connection() override;

  void obey(const std::stop_token& stop) { socket_->obey(stop); }

  // Sends a batch. The reader must be finished or dropped before the next one.
  std::unique_ptr<tds::ResultReader> execute(std::string_view sql);

  // Runs a batch of ours with a small result, and returns its first column as text, without the NULLs.
  std::vector<std::string> query_column(std::string_view sql);
  // Likewise with every column, and NULL as empty text.
  std::vector<std::vector<std::string>> query(std::string_view sql);

  // Runs a batch to its end, and returns the last count of rows in the reply.
  std::optional<uint64_t> run(std::string_view sql);

  // The rows that follow an INSERT BULK statement. `send_bulk` returns false if the server has spoken before
  // their end, which it does only to refuse them.
  void begin_bulk();
  bool send_bulk(std::string_view tokens);
  std::optional<uint64_t> end_bulk(std::string_view last_tokens);

  bool is_in_transaction() const { return transaction_ != 0; }

 private:
  size_t read(std::span<char> into) override;
  void write(std::string_view bytes) override;

  tds::LoginReply log_in(const std::string& host, uint16_t port, const StepReport& report);
  tds::Login negotiate(const std::string& host, const StepReport& report);
  tds::LoginReply read_login_reply(tds::LoginReply reply);
  void start_tls(const std::string& host, Stream& handshake);
  void send(tds::PacketType type, std::string_view payload) {
    tds::send_message(*this, type, payload, packet_size_);
  }
  static std::optional<uint64_t> read_count(tds::ResultReader& reply);
  void cancel();

  Settings settings_;
  std::stop_token stop_;
  Deadline deadline_ = kNoDeadline;  // while logging in or cancelling
  std::unique_ptr<Socket> socket_;
  std::unique_ptr<Tls> tls_;
  bool encrypts_only_login_ = false;
  std::unique_ptr<tds::PacketReader> packets_;
  size_t packet_size_ = tds::kFirstPacketSize;
  uint64_t transaction_ = 0;
  std::optional<tds::PacketWriter> bulk_;
};

}  // namespace tablehaul::mssql
