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

}  // namespace
}  // namespace tablehaul
