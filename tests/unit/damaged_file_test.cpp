// Damaged files end in rows or in an Error. Under the sanitizers, this also shows that no reader strays.

#include "format/delimited/delimited_file.h"
#include "format/jsonl/json_file.h"
#include "format/parquet/parquet_file.h"
#include "format/parquet/parquet_output.h"
#include "support.h"

namespace tablehaul {
namespace {

// Returns how many of the damaged copies were refused.
size_t damage(const std::string& file, int rounds, const std::function<void(const std::string&)>& read) {
  Random random(8);
  size_t refused = 0;
  for (int round = 0; round < rounds; ++round) {
    std::string damaged = file;
    for (size_t count = 1 + random.below(2); count > 0; --count) {
      damaged[random.below(file.size())] =
          random.below(2) == 0 ? random.pick(file) : static_cast<char>(random.bits());
    }
    if (round % 10 == 0) damaged.resize(random.below(file.size()));
    if (cause_of([&] { read(damaged); })) ++refused;
  }
  return refused;
}

TextFeed feed_of(const std::string& text) { return {std::make_unique<BytesInput>(text), kMiB}; }

void read_parquet(const std::string& file) {
  const auto read = [&](uint64_t offset, std::span<char> into) {
    ASSERT_EQ(file.copy(into.data(), into.size(), offset), into.size());
  };
  read_all(*open_parquet({.size = file.size(), .read = read}, {}, 100), 1000);
}

TEST(DamagedFile, Delimited) {
  const std::string text = "Report\n\nid;\"na\"\"me\";x\r\n1;\"a\r\nb\";\\N\n2;5\" nail;\\101\\x\n";
  size_t refused = 0;
  for (const char* format : {"csv", "postgres", "bcp", "netezza"}) {
    refused += damage(text, 300, [&](const std::string& file) {
      read_all(*open_delimited(feed_of(file), {.format = format}, [](auto&) {}), 10);
    });
  }
  EXPECT_GT(refused, 50U);
}

TEST(DamagedFile, Json) {
  const std::string record = R"({"id":-1.5e3,"s":"a\"\u00e9}","n":null,"deep":{"l":[true,{},"x"]}})";
  const std::array texts{record + "\n" + record + "\n", "[" + record + ",\n" + record + "]"};
  for (const std::string& text : texts) {
    EXPECT_GT(damage(text, 1000, [](const std::string& file) { read_all(*open_json(feed_of(file)), 10); }),
              500U);
  }
}

TEST(DamagedFile, ParquetFromOtherWriters) {
  for (const char* name : {"plain", "dictionary", "deltas"}) {
    EXPECT_GT(damage(fixture(std::string("pyarrow/") + name + ".parquet"), 1500, read_parquet), 200U) << name;
  }
}

TEST(DamagedFile, OurParquetNoticesEveryFlippedBitOfData) {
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
