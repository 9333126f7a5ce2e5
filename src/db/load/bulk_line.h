#pragma once

#include <condition_variable>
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

  bool is_open_for(const std::shared_ptr<const Bulk>& bulk) const { return open_ && open_ == bulk; }
  void send(const std::shared_ptr<const Bulk>& bulk, std::string_view bytes, uint64_t rows);
  // Ends the statement, and checks the server's count of rows against ours.
  void end();

 private:
  Session& session_;
  std::optional<uint64_t> batch_rows_;
  std::shared_ptr<const Bulk> open_;
  uint64_t rows_ = 0;
};

// Several connections, each with a thread that sends whichever rows are next.
class BulkPool {
 public:
  BulkPool(const Connect& connect, const LoadOptions& options, const std::stop_token& stop);
  ~BulkPool();

  // Waits for a free connection. Both throw the first failure of any.
  void send(std::shared_ptr<const Bulk> bulk, Buffer bytes, uint64_t rows);
  // Waits until all rows are sent and every statement has ended.
  void drain();

 private:
  struct Piece {
    std::shared_ptr<const Bulk> bulk;
    Buffer bytes;
    uint64_t rows = 0;
  };

  void work(const Connect& connect, const LoadOptions& options);
  void wait(std::unique_lock<std::mutex>& lock, const std::function<bool()>& is_ready);

  ChildStop stop_;
  std::mutex mutex_;  // guards the next four
  std::optional<Piece> next_;
  size_t unsettled_ = 0;  // connections with an open statement
  bool is_draining_ = false;
  std::exception_ptr failure_;
  std::condition_variable_any changed_;
  std::vector<std::jthread> threads_;
};

}  // namespace tablehaul::loading
