#include "store/parted_upload.h"

#include <fmt/format.h>

#include <deque>
#include <future>

#include "base/system.h"

namespace tablehaul {
namespace {

class PartedUpload final : public Upload {
 public:
  PartedUpload(std::unique_ptr<PartRequests> requests, PartPool& pool, PartLimits limits,
               const std::stop_token& stop)
      : requests_(std::move(requests)), pool_(pool), limits_(limits), stop_(stop) {
    ++pool_.uploads;
  }

  // The parts are waited for first, so that none lands after the requests have given the upload up.
  ~PartedUpload() override {
    stop_.source.request_stop();
    sending_.clear();
    --pool_.uploads;
  }

  void write(std::string_view bytes) override {
    while (!bytes.empty()) {
      if (filling_ && filling_->size() == next_part_size()) send_part();
      if (!filling_) filling_ = pool_.take(next_part_size(), stop_.source.get_token());
      const std::string_view piece = bytes.substr(0, next_part_size() - filling_->size());
      filling_->append(piece);
      bytes.remove_prefix(piece.size());
    }
  }

  void commit() override {
    if (part_count() > 0) send_part();
    while (!sending_.empty()) collect_oldest_part();
    bool is_in_doubt = false;
    try {
      if (sent_.empty()) {
        const PartPool::Lease body = filling_ ? std::move(filling_) : std::make_shared<Buffer>();
        requests_->put_whole(*body, is_in_doubt, stop_.source.get_token());
      } else {
        requests_->complete(sent_, is_in_doubt, stop_.source.get_token());
      }
    } catch (const Error& failure) {
      if (!is_in_doubt) throw;
      // The answer to an attempt that succeeded may have been lost.
      if (is_published()) return;
      throw CommitInDoubt(failure.cause(),
                          fmt::format("{}; an earlier attempt may have succeeded", failure.what()),
                          "Look at the destination before appending again.", Error::Retry::may_help);
    }
  }

 private:
  size_t part_count() const { return sent_.size() + sending_.size(); }
  size_t next_part_size() const { return part_size(part_count(), pool_.memory(), limits_); }

  void send_part() {
    const size_t index = part_count();
    if (index == 0) requests_->begin_parts(stop_.source.get_token());
    sending_.push_back(std::async(std::launch::async, [this, index, lease = std::move(filling_)]() mutable {
      const PartPool::Lease body = std::move(lease);  // back to the pool when sent, not when collected
      return requests_->send_part(index, *body, stop_.source.get_token());
    }));
    while (!sending_.empty() &&
           sending_.front().wait_for(std::chrono::seconds(0)) == std::future_status::ready)
      collect_oldest_part();
  }

  // Waits for the part, and throws if it failed.
  void collect_oldest_part() {
    sent_.push_back(sending_.front().get());
    sending_.pop_front();
  }

  bool is_published() {
    try {
      return requests_->is_published();
    } catch (const Error&) {
      return false;
    }
  }

  std::unique_ptr<PartRequests> requests_;
  PartPool& pool_;
  PartLimits limits_;
  ChildStop stop_;
  PartPool::Lease filling_;
  std::deque<std::future<std::string>> sending_;
  std::vector<std::string> sent_;
};

}  // namespace

std::unique_ptr<Upload> make_parted_upload(std::unique_ptr<PartRequests> requests, PartPool& pool,
                                           PartLimits limits, const std::stop_token& stop) {
  return std::make_unique<PartedUpload>(std::move(requests), pool, limits, stop);
}

}  // namespace tablehaul
