#include "db/load/bulk_line.h"

#include "db/load/table_writer.h"

namespace tablehaul::loading {

void BulkLine::send(const std::shared_ptr<const Bulk>& bulk, std::string_view bytes, uint64_t rows) {
  if (open_ != bulk || (batch_rows_ && rows_ + rows > *batch_rows_)) {
    end();
    session_.begin_bulk(*bulk);
    open_ = bulk;
  }
  rows_ += rows;
  if (!session_.send(bytes)) end();
}

void BulkLine::end() {
  if (!open_) return;
  const std::shared_ptr<const Bulk> ended = std::exchange(open_, nullptr);
  check_row_count(ended->table, std::exchange(rows_, 0), session_.end_bulk());
}

BulkPool::BulkPool(Session& session, const Connect& connect, const LoadOptions& options,
                   const std::stop_token& stop)
    : options_(options), stop_(stop) {
  if (options.connections == 1) session.obey(stop_.source.get_token());
  for (unsigned index = 0; index < options.connections; ++index) {
    threads_.emplace_back([this, &session, &connect] {
      try {
        options_.connections == 1 ? work(session) : work(*connect(stop_.source.get_token()));
      } catch (...) {
        const std::scoped_lock lock(mutex_);
        if (!failure_) failure_ = std::current_exception();
      }
      stop_.source.request_stop();
    });
  }
}

BulkPool::~BulkPool() { stop_.source.request_stop(); }

void BulkPool::wait(std::unique_lock<std::mutex>& lock, const std::function<bool()>& is_ready) {
  changed_.wait(lock, stop_.source.get_token(), is_ready);
  if (failure_) std::rethrow_exception(failure_);
  throw_if_stopped(stop_.source.get_token());
}

void BulkPool::work(Session& session) {
  BulkLine line(session, options_.batch_rows);
  bool is_settled = true;
  for (std::unique_lock lock(mutex_);; changed_.notify_all()) {
    wait(lock, [&] { return !waiting_.empty() || (is_draining_ && !is_settled); });
    if (waiting_.empty()) {
      lock.unlock();
      line.end();
      lock.lock();
      is_settled = true;
      --unsettled_;
      continue;
    }
    if (std::exchange(is_settled, false)) ++unsettled_;
    Piece piece = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    line.send(piece.bulk, piece.bytes.view(), piece.rows);
    lock.lock();
    waiting_bytes_ -= piece.bytes.capacity();
    if (used_.size() < 4 && piece.bytes.capacity() <= 4 * kMiB) used_.push_back(std::move(piece.bytes));
  }
}

Buffer BulkPool::send(std::shared_ptr<const Bulk> bulk, Buffer bytes, uint64_t rows) {
  std::unique_lock lock(mutex_);
  wait(lock, [&] { return waiting_bytes_ < options_.budget.waiting_rows() / 6; });
  waiting_bytes_ += bytes.capacity();
  waiting_.push_back({.bulk = std::move(bulk), .bytes = std::move(bytes), .rows = rows});
  changed_.notify_all();
  Buffer used;
  if (used_.empty()) return used;
  used.swap(used_.back());
  used_.pop_back();
  used.clear();
  return used;
}

void BulkPool::drain() {
  std::unique_lock lock(mutex_);
  is_draining_ = true;
  changed_.notify_all();
  wait(lock, [&] { return waiting_.empty() && unsettled_ == 0; });
  is_draining_ = false;
}

}  // namespace tablehaul::loading
