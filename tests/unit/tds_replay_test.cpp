// The TDS decoder without sockets, on replies recorded from a real server.

#include "format/delimited/delimited_formatter.h"
#include "recorded_rows.h"
#include "support.h"

namespace tablehaul::tds {
namespace {

using fuzz::fixture;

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

INSTANTIATE_TEST_SUITE_P(Babelfish, Replay,
                         testing::Values("numbers", "times", "strings", "variants", "rows",
                                         "error_after_rows", "two_results"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace tablehaul::tds
