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

BulkPool::BulkPool(const Connect& connect, const LoadOptions& options, const std::stop_token& stop)
    : stop_(stop) {
  for (unsigned index = 0; index < options.connections; ++index) {
    threads_.emplace_back([this, &connect, &options] {
      try {
        work(connect, options);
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

void BulkPool::work(const Connect& connect, const LoadOptions& options) {
  const std::unique_ptr<Session> session = connect(stop_.source.get_token());
  BulkLine line(*session, options.batch_rows);
  for (bool is_settled = true;;) {
    std::unique_lock lock(mutex_);
    wait(lock, [&] { return next_ || (is_draining_ && !is_settled); });
    const std::optional<Piece> piece = std::exchange(next_, std::nullopt);
    if (std::exchange(is_settled, !piece)) ++unsettled_;
    lock.unlock();
    changed_.notify_all();
    if (piece) {
      line.send(piece->bulk, piece->bytes.view(), piece->rows);
      continue;
    }
    line.end();
    lock.lock();
    --unsettled_;
    changed_.notify_all();
  }
}

void BulkPool::send(std::shared_ptr<const Bulk> bulk, Buffer bytes, uint64_t rows) {
  std::unique_lock lock(mutex_);
  wait(lock, [&] { return !next_; });
  next_ = Piece{.bulk = std::move(bulk), .bytes = std::move(bytes), .rows = rows};
  changed_.notify_all();
}

void BulkPool::drain() {
  std::unique_lock lock(mutex_);
  is_draining_ = true;
  changed_.notify_all();
  wait(lock, [&] { return !next_ && unsettled_ == 0; });
  is_draining_ = false;
}

}  // namespace tablehaul::loading
