#include "format/jsonl/json_splitter.h"

#include <algorithm>
#include <bit>

#include "base/quantity.h"
#include "base/text.h"
#include "bytes/simd.h"

namespace tablehaul {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kMayBeOpen = "A record may be left open there.";

// The size of the object at the start of `text`, if it ends there. Adds its line breaks to `lines`.
std::optional<size_t> object_size(std::string_view text, uint64_t& lines) {
  constexpr simd::ByteSet kStructure("\"\\{}\n");
  std::array<uint64_t, 4> words{};
  size_t depth = 0;
  size_t escaped = kNone;
  bool is_in_string = false;
  for (size_t start = 0; start < text.size(); start += 64 * words.size()) {
    words = {};
    simd::mark_bytes(text.substr(start, 64 * words.size()), kStructure, words.data());
    for (size_t word = 0; word < words.size(); ++word) {
      for (uint64_t bits = words[word]; bits != 0; bits &= bits - 1) {
        const size_t at = start + 64 * word + static_cast<size_t>(std::countr_zero(bits));
        const char byte = at == escaped ? ' ' : text[at];
        is_in_string ^= byte == '"';
        if (byte == '"') continue;
        if (byte == '\\') escaped = at + 1;
        if (byte == '\n') ++lines;
        if (is_in_string || (byte != '{' && byte != '}')) continue;
        depth = byte == '{' ? depth + 1 : depth - 1;
        if (depth == 0) return at + 1;
      }
    }
  }
  return std::nullopt;
}

RowSpan span_of(size_t begin, size_t end, uint64_t line) {
  return {static_cast<uint32_t>(begin), static_cast<uint32_t>(end), line};
}

}  // namespace

JsonSplitter::JsonSplitter(TextFeed feed) : feed_(std::move(feed)) {
  const std::string_view all = feed_.input().peek(64 * kKiB);
  const std::string_view start = trim(all);
  if (start.starts_with('[')) {
    const std::string_view before = all.substr(0, all.find('[') + 1);
    feed_.line += static_cast<uint64_t>(std::ranges::count(before, '\n'));
    feed_.input().skip(before.size());
    layout_ = Layout::array;
  } else if (uint64_t lines = 0; (start.starts_with('{') && object_size(start, lines) && lines > 0) ||
                                 trim(start.substr(0, start.find('\n'))) == "{" ||
                                 (start.contains('\r') && !start.contains('\n'))) {
    layout_ = Layout::objects;
  }
}

JsonSplitter JsonSplitter::sample() {
  // Only records name the fields, so it must hold one, however long.
  Buffer text;
  std::vector<RowSpan> records;
  for (size_t size = TextFeed::kSampleSize;; size = std::min(4 * size, feed_.row_limit() + 1)) {
    JsonSplitter trial(feed_.sample(size), layout_);
    while (trial.split(text, records, 1, 0) && records.empty()) {
    }
    if (!records.empty() || !trial.feed_.is_cut()) return {feed_.sample(size), layout_};
    if (size > feed_.row_limit()) throw feed_.too_long(kMayBeOpen, 0);
  }
}

bool JsonSplitter::split(Buffer& text, std::vector<RowSpan>& records, size_t target,
                         size_t bytes_per_record) {
  records.clear();
  text.room(target);
  feed_.begin_chunk(text);
  size_t position = 0;
  while (position + records.size() * (sizeof(RowSpan) + bytes_per_record) < target) {
    if (layout_ == Layout::lines ? take_line(text.view(), position, records)
                                 : take_object(text.view(), position, records))
      continue;
    if (feed_.has_ended()) break;
    feed_.pull(text, position, kMayBeOpen);
  }
  feed_.end_chunk(text, position);
  return position > 0;
}

bool JsonSplitter::take_line(std::string_view text, size_t& position, std::vector<RowSpan>& records) {
  const size_t line_feed = text.find('\n', position);
  if (line_feed == kNone && (!is_final() || position == text.size())) return false;
  uint64_t lines = 0;
  if (const std::string_view last = trim(text.substr(position));
      line_feed == kNone && last.starts_with('{') && !object_size(last, lines)) {
    throw feed_.failure("the JSON is cut short: the last record never closes",
                        "Get a whole copy of the file.");
  }
  const size_t end = line_feed == kNone ? text.size() : line_feed + 1;
  if (text[position] == '{' || !trim(text.substr(position, end - position)).empty())
    records.push_back(span_of(position, end, feed_.line));
  ++feed_.line;
  position = end;
  return true;
}

void JsonSplitter::pass_punctuation(std::string_view text, size_t& position) {
  for (; position < text.size(); ++position) {
    const char byte = text[position];
    if (byte == '\n') ++feed_.line;
    if (byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t') continue;
    if (byte == '{' && (!is_array() || place_ == Place::at_start || place_ == Place::after_comma)) return;
    if (is_array() && byte == ',' && place_ == Place::after_record) {
      place_ = Place::after_comma;
    } else if (is_array() && byte == ']' && place_ <= Place::after_record) {
      place_ = Place::after_array;
    } else {
      throw feed_.failure("'" + excerpt(text.substr(position, 20)) + "' is not expected between records",
                          "The file must be one array of objects, or have an object on each line.");
    }
  }
}

bool JsonSplitter::take_object(std::string_view text, size_t& position, std::vector<RowSpan>& records) {
  pass_punctuation(text, position);
  uint64_t lines = 0;
  const std::optional<size_t> size = object_size(text.substr(position), lines);
  if (!size) {
    if (is_final() && (position < text.size() || (is_array() && place_ != Place::after_array))) {
      throw feed_.failure("the JSON is cut short: a record or the array never closes",
                          "Get a whole copy of the file.");
    }
    return false;
  }
  records.push_back(span_of(position, position + *size, feed_.line));
  feed_.line += lines;
  position += *size;
  place_ = Place::after_record;
  return true;
}

}  // namespace tablehaul
