#include "pipeline/ring.h"

#include <atomic>
#include <numeric>
#include <thread>

#include "base/system.h"
#include "support.h"

namespace tablehaul {
namespace {

// Passes the numbers below `count` through the ring, calling a test's hook at each step.
struct Script {
  using Hook = std::function<void(size_t)>;

  size_t count = 300;
  size_t chunk_size = 1;
  Hook on_read = [](size_t) {};
  Hook on_work = [](size_t) {};
  Hook on_write = [](size_t) {};
  std::stop_source stop;
  size_t next = 0;
  std::vector<size_t> written;

  class NumberLane final : public Lane {
   public:
    explicit NumberLane(Script& script) : script_(script) {}

    std::optional<size_t> read() override {
      if (script_.next == script_.count) return std::nullopt;
      script_.on_read(number_ = script_.next++);
      return script_.chunk_size;
    }
    void work() override { script_.on_work(number_); }
    void write() override {
      script_.on_write(number_);
      script_.written.push_back(number_);
    }

   private:
    Script& script_;
    size_t number_ = 0;
  };

  void run(unsigned threads) {
    run_ring({.threads = threads}, [&] { return std::make_unique<NumberLane>(*this); }, stop);
  }
};

void dawdle(size_t number) {
  std::this_thread::sleep_for(std::chrono::microseconds(Random(number).below(200)));
}

std::vector<size_t> numbers_below(size_t count) {
  std::vector<size_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

TEST(Ring, WritesInTheOrderOfReading) {
  for (const unsigned threads : {1U, 2U, 7U, 64U}) {
    Script script{.on_work = dawdle};
    script.run(threads);
    EXPECT_EQ(script.written, numbers_below(script.count));
  }
}

TEST(Ring, ReportsTheEarliestFailureAndWritesNothingAfterIt) {
  Script script;
  script.on_read = [](size_t number) {
    if (number == 103) throw Error(Cause::tcp, "later");
  };
  script.on_work = [](size_t number) {
    if (number == 101) throw Error(Cause::io, "later");
    if (number != 100) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    throw Error(Cause::value, "earliest");
  };
  EXPECT_EQ(cause_of([&] { script.run(8); }), Cause::value);
  EXPECT_EQ(script.written, numbers_below(100));
}

TEST(Ring, AFailedWriteWakesALaneThatWaitsForInput) {
  Script script;
  std::atomic<bool> is_waiting = false;
  script.on_read = [&](size_t number) {
    if (number != 1) return;
    is_waiting = true;
    is_waiting.notify_all();
    EXPECT_FALSE(sleep_for(std::chrono::minutes(1), script.stop.get_token()));
  };
  script.on_write = [&](size_t) {
    is_waiting.wait(false);
    throw Error(Cause::io, "full");
  };
  EXPECT_EQ(cause_of([&] { script.run(2); }), Cause::io);
}

TEST(Ring, ASpareWorkerJoinsInAfterOthersHaveWaited) {
  for (const auto step : {&Script::on_read, &Script::on_write}) {
    Script script{.count = 4};
    script.*step = [](size_t number) {
      if (number == 0) std::this_thread::sleep_for(std::chrono::milliseconds(300));
    };
    // Two threads cannot work on the last three chunks at once.
    std::atomic<int> working = 0;
    script.on_work = [&](size_t number) {
      if (number == 0) return;
      ++working;
      for (int tries = 0; working < 3 && tries < 10'000; ++tries) sleep_for(std::chrono::milliseconds(1), {});
      EXPECT_EQ(working, 3);
    };
    script.run(2);
    EXPECT_EQ(script.written, numbers_below(4));
  }
}

TEST(Ring, AStopIsAFailureAndNeverAShortSuccess) {
  Script script;
  script.on_work = [&](size_t number) {
    if (number == 50) script.stop.request_stop();
  };
  EXPECT_EQ(cause_of([&] { script.run(4); }), Cause::interrupted);
}

TEST(Ring, ChunksLargerThanTheBudgetGoOneAtATime) {
  std::atomic<int> working = 0;
  Script script{.count = 50, .chunk_size = kGiB};
  script.on_work = [&](size_t number) {
    EXPECT_EQ(++working, 1);
    dawdle(number);
  };
  script.on_write = [&](size_t) { --working; };
  script.run(8);
  EXPECT_EQ(script.written.size(), 50U);
}

}  // namespace
}  // namespace tablehaul
