#include "db/load/bulk_sender.h"

#include <algorithm>

#include "db/load/table_writer.h"

namespace tablehaul::loading {
namespace {

constexpr size_t kPieceSize = 512 * kKiB;

}  // namespace

BulkSender::BulkSender(std::deque<TableLoad>& tables, Session& session, const Connect& connect,
                       const LoadOptions& options, uint64_t& committed_rows, const std::stop_token& stop)
    : tables_(tables),
      session_(session),
      options_(options),
      committed_rows_(committed_rows),
      line_(session, options.batch_rows) {
  session.obey(stop);
  if ((options.connections > 1 || options.budget.threads > 1) && !session.is_dry())
    pool_.emplace(session, connect, options, stop);
}

BulkSender::Queue& BulkSender::queue_for(const RowKind& kind) {
  Queue& queue = queues_[kind];
  queue.kind_ = kind;
  return queue;
}

Session& BulkSender::idle_session() {
  line_.end();
  if (pool_ && options_.connections == 1) pool_->drain();
  return session_;
}

const std::shared_ptr<const Bulk>& BulkSender::prepare(Queue& queue) {
  if (queue.bulk_) return queue.bulk_;
  TableLoad& table = *queue.kind_.table;
  if (!table.landing || table.is_landing_behind()) {
    // Tables mostly appear and drift together, and seeing to all of them at once stops the load only once.
    idle_session();
    const bool has_landed = table.landing.has_value();
    if (pool_ && has_landed) pool_->drain();
    for (TableLoad& other : tables_) {
      if (has_landed ? other.is_landing_behind() : !other.landing && other.rows > 0)
        TableWriter(session_, options_, other).prepare_landing();
    }
  }
  const TableWriter writer(session_, options_, table);
  return queue.bulk_ =
             std::make_shared<const Bulk>(writer.bulk_for(*queue.kind_.layout, queue.kind_.presence));
}

Buffer BulkSender::take_buffer(Queue& queue) {
  held_ -= queue.bytes_.capacity();
  return std::exchange(queue.bytes_, Buffer());
}

void BulkSender::send(Queue& queue) {
  if (queue.rows_ == 0) return;
  const std::shared_ptr<const Bulk>& bulk = prepare(queue);
  if (pool_) {
    // A queue that fills quickly will need as much room again.
    const bool is_busy = queue.bytes_.size() >= kPieceSize;
    Buffer used = pool_->send(bulk, take_buffer(queue), queue.rows_);
    if (is_busy) queue.bytes_.swap(used);
    held_ += queue.bytes_.capacity();
  } else {
    line_.send(bulk, queue.bytes_.view(), queue.rows_);
    queue.bytes_.clear();
  }
  queue.rows_ = 0;
}

void BulkSender::add(Queue& queue, std::string_view bytes, uint64_t rows) {
  queue.kind_.table->rows += rows;
  queue.rows_ever_ += rows;
  // A long stretch needs no copy.
  if (!pool_ && queue.rows_ == 0 && bytes.size() >= kPieceSize / 4) {
    line_.send(prepare(queue), bytes, rows);
    return;
  }
  const size_t capacity = queue.bytes_.capacity();
  queue.bytes_.set_end(copy_padded(queue.bytes_.room(bytes.size()), bytes.data(), bytes.size()));
  held_ += queue.bytes_.capacity() - capacity;
  queue.rows_ += rows;
  if (queue.bytes_.size() >= kPieceSize ||
      (options_.batch_rows && queue.rows_ever_ % *options_.batch_rows == 0))
    send(queue);
}

void BulkSender::tidy() {
  if (options_.commits_batches && !tables_.front().stage &&
      tables_.front().rows - committed_rows_ >= options_.batch_rows) {
    finish();
    session_.commit();
    committed_rows_ = tables_.front().rows;
    session_.begin(options_.mode);
  }
  const size_t share = options_.budget.waiting_rows();
  if (queues_.size() > kMostRowKinds) {
    finish();
    queues_.clear();
    held_ = 0;
    ++generation_;
  }
  if (held_ <= share) return;
  std::vector<std::pair<size_t, Queue*>> largest_first;
  for (auto& [kind, queue] : queues_) largest_first.emplace_back(queue.bytes_.capacity(), &queue);
  std::ranges::stable_sort(largest_first, std::greater(), &std::pair<size_t, Queue*>::first);
  // A little at a time, so that the server works while the lanes do.
  for (const auto& [capacity, queue] : largest_first) {
    if (held_ + kMiB <= share) break;
    send(*queue);
    take_buffer(*queue);
  }
}

void BulkSender::flush(TableLoad& table) {
  ++generation_;
  for (auto next = queues_.lower_bound({.table = &table});
       next != queues_.end() && next->first.table == &table; next = queues_.erase(next)) {
    send(next->second);
    take_buffer(next->second);
  }
}

void BulkSender::finish() {
  for (auto& [kind, queue] : queues_) send(queue);
  line_.end();
  if (pool_) pool_->drain();
}

}  // namespace tablehaul::loading
