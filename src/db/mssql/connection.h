#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "db/mssql/settings.h"
#include "db/mssql/tds/requests.h"
#include "db/mssql/tds/result_reader.h"
#include "net/socket.h"
#include "net/tls.h"

namespace tablehaul::mssql {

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
  void cancel();

  Settings settings_;
  std::stop_token stop_;
  Deadline deadline_ = kNoDeadline;  // while logging in or cancelling
  std::unique_ptr<Socket> socket_;
  std::unique_ptr<Tls> tls_;
  bool encrypts_only_login_ = false;
  std::unique_ptr<tds::PacketReader> packets_;
  size_t packet_size_ = tds::kFirstPacketSize;
};

}  // namespace tablehaul::mssql
