#include "store/retries.h"

#include <algorithm>
#include <random>
#include <utility>

#include "base/system.h"

namespace tablehaul {

void Retries::wait_or_throw(const Error& failure, int attempt, const std::stop_token& stop) {
  if (!failure.retry_may_help()) throw Error(failure);
  // A long export is worth waiting for. A wrong address, or cleaning up after an outage, is not.
  const bool is_worth_waiting = (has_answered_ || failure.cause() > Cause::tls) && !has_given_up_;
  if (std::cmp_greater_equal(attempt, is_worth_waiting ? attempts_ : std::min<uint64_t>(attempts_, 3))) {
    has_given_up_ = true;
    throw Error(failure);
  }
  const unsigned longest = std::min(100U << std::min(attempt - 1, 8), 10'000U);
  sleep_for(std::chrono::milliseconds(longest - std::random_device()() % (longest / 2)), stop);
  throw_if_stopped(stop);
}

}  // namespace tablehaul
