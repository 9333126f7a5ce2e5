#pragma once

#include <map>

#include "db/load/bulk_line.h"
#include "db/load/table_load.h"

namespace tablehaul::loading {

// Rows that one bulk statement can carry.
struct RowKind {
  TableLoad* table = nullptr;
  const Layout* layout = nullptr;
  std::string presence;  // as in TableLoad, if the statement omits columns; otherwise empty

  auto operator<=>(const RowKind&) const = default;
};

// Those who remember kinds forget them all past this many.
inline constexpr size_t kMostRowKinds = 16'384;

// Gathers encoded rows by kind, and sends each kind in few, large statements. However many tables there are,
// it holds no more than its share of memory. Only the lane whose turn it is may use it.
class BulkSender {
 public:
  BulkSender(std::deque<TableLoad>& tables, Session& session, const Connect& connect,
             const LoadOptions& options, uint64_t& committed_rows, const std::stop_token& stop);

  class Queue;
  // It stays valid for as long as `generation` stays the same.
  Queue& queue_for(const RowKind& kind);
  uint64_t generation() const { return generation_; }
  void add(Queue& queue, std::string_view bytes, uint64_t rows);
  // After each chunk. Gets back within the memory share, and commits a batch if that is due.
  void tidy();

  // Sends the rows that wait for `table`, as it must before a column's type changes.
  void flush(TableLoad& table);

  // The session, with no statement open.
  Session& idle_session();

  // Sends every row, and waits for the server's verdict.
  void finish();

  class Queue {
    friend BulkSender;
    RowKind kind_;
    std::shared_ptr<const Bulk> bulk_;
    Buffer bytes_;
    uint64_t rows_ = 0;
    uint64_t rows_ever_ = 0;
  };

 private:
  const std::shared_ptr<const Bulk>& prepare(Queue& queue);
  void send(Queue& queue);
  Buffer take_buffer(Queue& queue);

  std::deque<TableLoad>& tables_;
  Session& session_;
  const LoadOptions& options_;
  uint64_t& committed_rows_;
  BulkLine line_;
  std::optional<BulkPool> pool_;  // in place of `line_`, unless everything runs on one thread
  std::map<RowKind, Queue> queues_;
  uint64_t generation_ = 0;
  size_t held_ = 0;  // by the buffers of all queues
};

}  // namespace tablehaul::loading
