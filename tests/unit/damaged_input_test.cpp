// Damaged input ends in a result or in an Error. Under the sanitizers, this also shows that no parser strays.
// `make fuzz` does the same for far longer, guided by coverage.

#include "format/parquet/parquet_file.h"
#include "format/parquet/parquet_output.h"
#include "parsers.h"
#include "support.h"

namespace tablehaul {
namespace {

class DamagedInput : public testing::TestWithParam<size_t> {
 protected:
  const fuzz::Parser& parser = fuzz::parsers().at(GetParam());
};

TEST_P(DamagedInput, StartsFromSeedsThatAreAccepted) {
  for (const std::string& seed : parser.seeds()) EXPECT_NO_THROW(parser.parse(seed)) << seed;
}

TEST_P(DamagedInput, GivesAResultOrAnError) {
  constexpr size_t kRounds = 800;
  const std::vector<std::string> seeds = parser.seeds();
  Random random(8);
  size_t refused = 0;
  for (size_t round = 0; round < kRounds; ++round) {
    std::string input = random.pick(seeds);
    for (size_t count = 1 + random.below(2); count > 0; --count) {
      const char byte =
          random.pick(std::array{random.pick(input), '\0', '\xFF', static_cast<char>(random.bits())});
      input[random.below(input.size())] = byte;
    }
    if (round % 10 == 0) input.resize(random.below(input.size()));
    if (cause_of([&] { parser.parse(input); })) ++refused;
  }
  EXPECT_GT(refused, kRounds / 20);
  EXPECT_LT(refused, kRounds);
}

INSTANTIATE_TEST_SUITE_P(EveryParser, DamagedInput, testing::Range<size_t>(0, fuzz::parsers().size()),
                         [](const auto& test) { return std::string(fuzz::parsers().at(test.param).name); });

void read_parquet(const std::string& file) {
  const auto read = [&](uint64_t offset, std::span<char> into) {
    ASSERT_EQ(file.copy(into.data(), into.size(), offset), into.size());
  };
  read_all(*open_parquet({.size = file.size(), .read = read}, {}, 100), 1000);
}

TEST(DamagedParquet, IsNoticedAtEveryFlippedBitOfData) {
  const Schema schema{{.name = "a"}};
  Losses none;
  Batch batch{.rows = 4, .columns = std::vector<Column>(1)};
  batch.columns[0] = string_column({"one", std::nullopt, "two", "six"});
  const auto format = make_parquet_output(schema, {}, false, none);
  const auto blocks = format->make_blocks();
  Block block;
  blocks->add(batch);
  blocks->encode(0, batch.rows, block);
  std::string file;
  const auto stream = format->make_stream({}, [&](std::string_view bytes) { file += bytes; });
  stream->begin();
  stream->add(block);
  stream->end();
  read_parquet(file);
  for (size_t at = file.find("one"); at < file.find("six") + 3; ++at) {
    std::string damaged = file;
    damaged[at] ^= 1;
    EXPECT_EQ(cause_of([&] { read_parquet(damaged); }), Cause::value) << at;
  }
}

}  // namespace
}  // namespace tablehaul
