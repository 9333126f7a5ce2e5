#include "bytes/simd.h"

#include <fmt/format.h>
#include <hwy/targets.h>

#include <algorithm>

#include "support.h"

namespace tablehaul {
namespace {

// Each instruction set that this processor has must agree with a plain loop.
class Simd : public testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  Buffer random_bytes(size_t size) {
    Buffer bytes;
    std::generate_n(bytes.reset(size), size + Buffer::kPadding,
                    [&] { return static_cast<char>(random.bits()); });
    return bytes;
  }

  Random random{3};
};

TEST_P(Simd, MarksAndFindsBytes) {
  for (size_t size = 0; size < 300; ++size) {
    const Buffer text = random_bytes(size);
    std::string set(8, '\0');
    for (char& byte : set) byte = text.data()[random.below(size + 9)];
    std::vector<uint64_t> expected((size + 63) / 64);
    std::vector<uint64_t> expected_in_json(expected.size());
    std::vector<uint32_t> expected_positions;
    for (uint32_t i = 0; i < size; ++i) {
      const char byte = text.data()[i];
      if ((byte >= 0 && byte < ' ') || byte == '"' || byte == '\\')
        expected_in_json[i / 64] |= uint64_t{1} << (i % 64);
      if (!set.contains(byte)) continue;
      expected[i / 64] |= uint64_t{1} << (i % 64);
      expected_positions.push_back(7 + i);
    }
    std::vector<uint64_t> marks(expected.size());
    ASSERT_EQ(simd::mark_bytes(text.view(), simd::ByteSet(set), marks.data()), expected_positions.size());
    ASSERT_EQ(marks, expected);
    simd::mark_json_specials(text.view(), marks.data());
    ASSERT_EQ(marks, expected_in_json);
    Buffer positions;
    const size_t count =
        simd::find_bytes(text.view(), simd::ByteSet(set), 7, positions.reset<uint32_t>(size));
    ASSERT_THAT(expected_positions, testing::ElementsAreArray(positions.as<uint32_t>(), count));
  }
}

TEST_P(Simd, WritesHex) {
  for (size_t size = 0; size < 200; ++size) {
    const Buffer bytes = random_bytes(size);
    std::string expected;
    for (const char byte : bytes.view()) expected += fmt::format("{:02x}", static_cast<uint8_t>(byte));
    Buffer text;
    simd::write_hex(bytes.view(), text.reset(2 * size));
    ASSERT_EQ(text.view(), expected);
  }
}

TEST_P(Simd, MapsOffsetsBetweenUtf16AndUtf8) {
  const std::vector<std::pair<std::u16string, std::string>> characters{
      {u"a", "a"},           {u"\x7F", "\x7F"},     {u"\x80", "\xC2\x80"}, {u"\u07FF", "\u07FF"},
      {u"\u0800", "\u0800"}, {u"\uD7FF", "\uD7FF"}, {u"\uE000", "\uE000"}, {u"😀", "😀"}};
  for (const size_t length : {0U, 1U, 63U, 64U, 65U, 1000U, 40'000U}) {
    Buffer units;
    Buffer bytes;
    std::vector<size_t> offsets{0};
    std::vector<size_t> expected{0};
    for (size_t i = 0; i < length; ++i) {
      const auto [utf16, utf8] = random.pick(characters);
      units.append({reinterpret_cast<const char*>(utf16.data()), 2 * utf16.size()});
      bytes.append(utf8);
      for (size_t ends = i + 1 == length ? 1 : random.below(12) / 5; ends > 0; --ends) {
        offsets.push_back(units.size());
        expected.push_back(bytes.size());
      }
    }
    const std::vector<size_t> original = offsets;
    simd::utf16_offsets_to_utf8(units.as<char16_t>(), offsets.data(), offsets.size());
    ASSERT_EQ(offsets, expected);
    simd::utf8_offsets_to_utf16(bytes.data(), offsets.data(), offsets.size());
    ASSERT_EQ(offsets, original);
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, Simd, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

}  // namespace
}  // namespace tablehaul
