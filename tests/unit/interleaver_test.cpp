#include "table/interleaver.h"

#include "support.h"

namespace tablehaul {
namespace {

TEST(Interleaver, AgreesWithAPlainLoopAtAnyWidth) {
  Random random(5);
  Interleaver interleaver;
  Buffer marks;
  marks.append("||,;\n");
  const std::string_view all = marks.view();
  const std::vector<std::vector<std::string_view>> choices{
      {all.substr(0, 0)},
      {all.substr(2, 1)},
      {all.substr(0, 2)},
      {all.substr(0, 0), all.substr(2, 1), all.substr(3, 1)}};
  for (const size_t width : {0U, 1U, 2U, 63U, 64U, 65U, 128U, 129U, 200U}) {
    for (const std::vector<std::string_view>& separators : choices) {
      const size_t rows = random.below(9);
      const std::string_view row_end = all.substr(4, random.below(2));
      std::vector<Column> columns;
      std::vector<std::string_view> before;
      for (size_t index = 0; index < width; ++index) {
        std::vector<Value> values(rows);
        for (Value& value : values) value = random.text({"a", "bc", std::string(70, 'd')}, 4);
        columns.push_back(string_column(values));
        before.push_back(random.pick(index == 0 ? choices.back() : separators));
      }
      std::string expected = "kept";
      std::vector<size_t> expected_ends;
      for (size_t row = 0; row < rows; ++row) {
        for (size_t index = 0; index < width; ++index)
          expected.append(before[index]).append(columns[index].bytes_at(row));
        expected_ends.push_back(expected.append(row_end).size());
      }

      Buffer out;
      out.append("kept");
      std::vector<size_t> ends(rows);
      const auto fields_of = [&](size_t index) -> Interleaver::Fields {
        return {.bytes = columns[index].data.data(),
                .offsets = columns[index].offsets.as<size_t>(),
                .before = before[index]};
      };
      interleaver.append(rows, width, fields_of, row_end, out, ends.data());
      EXPECT_EQ(out.view(), expected) << width;
      EXPECT_EQ(ends, expected_ends) << width;
    }
  }
}

TEST(Interleaver, PutsEachColumnsOwnNullBetweenFewValues) {
  Random random(6);
  Interleaver interleaver;
  for (int round = 0; round < 200; ++round) {
    const size_t rows = 1 + random.below(130);
    const size_t width = 1 + random.below(140);
    std::vector<Column> sources;
    std::vector<Column> fields;
    for (size_t index = 0; index < width; ++index) {
      const std::string null = random.text({"N", std::string(40, 'n')}, 2);
      const size_t percent = random.pick(std::vector<size_t>{0, 0, 3, 3, 3, 3, 10, 10, 10, 100});
      std::vector<Value> values(rows);
      std::vector<Value> spelled(rows, null);
      for (size_t row = 0; row < rows; ++row) {
        if (random.below(100) < percent)
          spelled[row] = values[row] = random.text({"a", std::string(70, 'd')}, 3);
      }
      sources.push_back(string_column(values));
      fields.push_back(string_column(spelled));
    }
    Buffer marks;
    marks.append("|,;\n");
    const auto before = [&](size_t index) { return marks.view().substr(0, index % 4); };
    std::string expected;
    std::vector<size_t> expected_ends;
    for (size_t row = 0; row < rows; ++row) {
      for (size_t index = 0; index < width; ++index)
        expected.append(before(index)).append(fields[index].bytes_at(row));
      expected_ends.push_back(expected.append("\n").size());
    }

    Buffer out;
    std::vector<size_t> ends(rows);
    const auto fields_of = [&](size_t index) -> Interleaver::Fields {
      return {.bytes = fields[index].data.data(),
              .offsets = fields[index].offsets.as<size_t>(),
              .before = before(index),
              .source = &sources[index]};
    };
    interleaver.append(rows, width, fields_of, marks.view().substr(3), out, ends.data());
    ASSERT_EQ(out.view(), expected) << round;
    ASSERT_EQ(ends, expected_ends) << round;
  }
}

}  // namespace
}  // namespace tablehaul
