#include "db/load/bulk_sender.h"

#include <algorithm>

#include "db/load/table_writer.h"

namespace tablehaul::loading {
namespace {

constexpr size_t kPieceSize = 512 * kKiB;
constexpr size_t kMostKinds = 8'192;

}  // namespace

BulkSender::BulkSender(Session& session, const Connect& connect, const LoadOptions& options,
                       const std::stop_token& stop)
    : session_(session), options_(options), line_(session, options.batch_rows) {
  if (options.connections > 1 && !session.is_dry()) pool_.emplace(connect, options, stop);
}

BulkSender::Queue& BulkSender::queue_for(const RowKind& kind) {
  Queue& queue = queues_[kind];
  queue.kind_ = kind;
  return queue;
}

Session& BulkSender::idle_session() {
  line_.end();
  return session_;
}

const std::shared_ptr<const Bulk>& BulkSender::prepare(Queue& queue) {
  if (queue.bulk_) return queue.bulk_;
  TableWriter writer(idle_session(), options_, *queue.kind_.table);
  if (pool_ && writer.landing_must_change()) pool_->drain();
  writer.prepare_landing();
  return queue.bulk_ =
             std::make_shared<const Bulk>(writer.bulk_for(*queue.kind_.layout, queue.kind_.presence));
}

void BulkSender::send(Queue& queue) {
  if (queue.rows_ == 0) return;
  const std::shared_ptr<const Bulk>& bulk = prepare(queue);
  if (pool_) {
    pool_->send(bulk, std::exchange(queue.bytes_, Buffer()), queue.rows_);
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
  queue.bytes_.append(bytes);
  queue.rows_ += rows;
  if (queue.bytes_.size() >= kPieceSize ||
      (options_.batch_rows && queue.rows_ever_ % *options_.batch_rows == 0))
    send(queue);
}

void BulkSender::tidy() {
  const size_t share = options_.budget.uploads() / 2;
  size_t held = 0;
  for (const auto& [kind, queue] : queues_) held += queue.bytes_.capacity();
  if (queues_.size() > kMostKinds) {
    finish();
    queues_.clear();
  }
  if (held <= share) return;
  std::vector<Queue*> largest_first;
  for (auto& [kind, queue] : queues_) largest_first.push_back(&queue);
  std::ranges::sort(largest_first, std::greater(),
                    [](const Queue* queue) { return queue->bytes_.capacity(); });
  // A little at a time, so that the server works while the lanes do.
  for (Queue* queue : largest_first) {
    if (held <= share) break;
    held -= queue->bytes_.capacity();
    send(*queue);
    queue->bytes_ = Buffer();
  }
}

void BulkSender::flush(TableLoad& table) {
  for (auto next = queues_.lower_bound({.table = &table});
       next != queues_.end() && next->first.table == &table; next = queues_.erase(next)) {
    send(next->second);
  }
}

void BulkSender::finish() {
  for (auto& [kind, queue] : queues_) send(queue);
  line_.end();
  if (pool_) pool_->drain();
}

}  // namespace tablehaul::loading
