#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "base/system.h"
#include "db/load/session.h"

namespace tablehaul::loading {

// One connection's bulk statements. A statement stays open for as long as rows of its kind keep coming.
class BulkLine {
 public:
  BulkLine(Session& session, std::optional<uint64_t> batch_rows)
      : session_(session), batch_rows_(batch_rows) {}

  void send(const std::shared_ptr<const Bulk>& bulk, std::string_view bytes, uint64_t rows);
  // Ends the statement, and checks the server's count of rows against ours.
  void end();

 private:
  Session& session_;
  std::optional<uint64_t> batch_rows_;
  std::shared_ptr<const Bulk> open_;
  uint64_t rows_ = 0;
};

// Connections, each with a thread that sends whichever rows are next. Rows queue up for them, so that neither
// the server nor the lanes wait when the other pauses.
class BulkPool {
 public:
  // For one connection it borrows `session`, which others may use only after `drain`.
  BulkPool(Session& session, const Connect& connect, const LoadOptions& options, const std::stop_token& stop);
  ~BulkPool();

  // Waits for room, and returns a used buffer. Both throw the first failure of any connection.
  Buffer send(std::shared_ptr<const Bulk> bulk, Buffer bytes, uint64_t rows);
  // Waits until all rows are sent and every statement has ended.
  void drain();

 private:
  struct Piece {
    std::shared_ptr<const Bulk> bulk;
    Buffer bytes;
    uint64_t rows = 0;
  };

  void work(Session& session);
  void wait(std::unique_lock<std::mutex>& lock, const std::function<bool()>& is_ready);

  const LoadOptions& options_;
  ChildStop stop_;
  std::mutex mutex_;  // guards all up to `changed_`
  std::deque<Piece> waiting_;
  size_t waiting_bytes_ = 0;
  std::vector<Buffer> used_;
  size_t unsettled_ = 0;  // connections with an open statement
  bool is_draining_ = false;
  std::exception_ptr failure_;
  std::condition_variable_any changed_;
  std::vector<std::jthread> threads_;
};

}  // namespace tablehaul::loading
