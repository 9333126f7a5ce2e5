// The TDS decoder without sockets, on replies recorded from a real server.

#include "db/mssql/tds/result_reader.h"
#include "db/mssql/tds/value_decoder.h"
#include "db/row_reader.h"
#include "format/delimited/delimited_formatter.h"
#include "support.h"

namespace tablehaul::tds {
namespace {

// Gives recorded bytes, at most `step` at a time.
class Recording final : public Stream {
 public:
  Recording(std::string_view bytes, size_t step) : rest_(bytes), step_(step) {}

  size_t read(std::span<char> into) override {
    const size_t count = rest_.copy(into.data(), std::min(into.size(), step_));
    rest_.remove_prefix(count);
    return count;
  }
  void write(std::string_view /*bytes*/) override { FAIL() << "reading sends nothing"; }

 private:
  std::string_view rest_;
  size_t step_;
};

class RecordedRows final : public RowReader {
 public:
  explicit RecordedRows(Stream& stream) : packets_(stream), result_(packets_) {
    Schema schema;
    for (const ColumnInfo& column : result_.columns()) schema.push_back(column.field);
    set_schema(schema);
  }

  void fetch(RawRows& rows, size_t target) override { result_.fetch(rows, target); }
  ColumnDecoder make_decoder(size_t column) const override {
    return make_value_decoder(result_.columns()[column]);
  }

 private:
  PacketReader packets_;
  ResultReader result_;
};

// The CSV, or the failure's message.
std::string decode(const std::string& packets, size_t step = SIZE_MAX) try {
  Recording stream(packets, step);
  RecordedRows reader(stream);
  Losses none;
  const Dialect csv = Dialect::of("csv");
  const auto formatter = make_delimited_formatter(csv, reader.schema(), none);
  Buffer text;
  std::vector<size_t> row_ends;
  formatter->append(header_of(reader.schema()), text, row_ends);
  Batch batch;
  // One row to a chunk, so that every row also crosses from one chunk to the next.
  for (const std::unique_ptr<Chunk> chunk = reader.make_chunk(none); chunk->read(1);) {
    while (chunk->decode(batch)) formatter->append(batch, text, row_ends);
  }
  return std::string(text.view());
} catch (const Error& failure) {
  return std::string("failed: ") + failure.what();
}

std::string packet(std::string_view payload, bool is_last) {
  const size_t size = payload.size() + kHeaderSize;
  return std::string{4, is_last ? '\1' : '\0', static_cast<char>(size >> 8), static_cast<char>(size), 0, 0, 0,
                     0} +
         std::string(payload);
}

class Replay : public testing::TestWithParam<std::string> {
 protected:
  const std::string recorded = fixture("babelfish/" + GetParam() + ".tds");
  const std::string payload = recorded.substr(kHeaderSize);  // each reply is one packet
  const std::string result = decode(recorded);
};

TEST_P(Replay, GivesTheValuesOfItsQuery) {
  if (const std::string phrase = fixture("babelfish/" + GetParam() + ".error"); !phrase.empty()) {
    EXPECT_THAT(result, testing::AllOf(testing::StartsWith("failed: "), testing::HasSubstr(phrase)));
  } else {
    EXPECT_EQ(result, fixture("babelfish/" + GetParam() + ".csv"));
  }
}

TEST_P(Replay, IsTheSameWithPacketsSplitAtEveryByte) {
  std::string one_byte_packets;
  for (size_t cut = 1; cut <= payload.size(); ++cut) {
    ASSERT_EQ(decode(packet(payload.substr(0, cut), false) + packet(payload.substr(cut), true)), result)
        << cut;
    one_byte_packets += packet(payload.substr(cut - 1, 1), cut == payload.size());
  }
  for (const size_t step : {1U, 5U, 1000U}) EXPECT_EQ(decode(one_byte_packets, step), result);
}

TEST_P(Replay, FailsWhenCutAtAnyByte) {
  for (size_t cut = 0; cut < payload.size(); ++cut) {
    ASSERT_THAT(decode(recorded.substr(0, kHeaderSize + cut)), testing::StartsWith("failed: ")) << cut;
    ASSERT_THAT(decode(packet(payload.substr(0, cut), true)), testing::StartsWith("failed: ")) << cut;
  }
}

TEST_P(Replay, DamageEndsInAResultOrAnErrorAndNeverACrash) {
  Random random(5);
  size_t failures = 0;
  for (int round = 0; round < 1500; ++round) {
    std::string damaged = payload;
    for (size_t count = 1 + random.below(3); count > 0; --count) {
      damaged[random.below(damaged.size())] =
          static_cast<char>(random.pick(std::array<uint64_t, 3>{0, 0xFF, random.bits()}));
    }
    if (decode(packet(damaged, true)).starts_with("failed: ")) ++failures;
  }
  EXPECT_GT(failures, 100U);
}

INSTANTIATE_TEST_SUITE_P(Babelfish, Replay,
                         testing::Values("numbers", "times", "strings", "variants", "rows",
                                         "error_after_rows", "two_results"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace tablehaul::tds
