#include "format/bcp/field_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/quantity.h"
#include "bytes/encoding_check.h"
#include "bytes/encoding_names.h"
#include "format/bcp/field_decoder.h"
#include "format/binary_records.h"

namespace tablehaul::bcp {
namespace {

// What the walk needs of a field.
struct Step {
  enum class Way : uint8_t { fixed, sized_or_null, counted, other };

  Way way = Way::other;
  uint32_t size = 0;  // exactly, or for `counted` at most
  uint32_t cell = 0;
};

class FieldLayout final : public RecordLayout {
 public:
  explicit FieldLayout(FormatFile format) : format_(std::move(format)) {
    std::map<size_t, size_t> by_column;
    for (size_t index = 0; const HostField& field : format_.fields) {
      if (field.column != 0) by_column[field.column] = index;
      steps_.push_back(step_for(field));
      ++index;
    }
    for (const auto& [column, index] : by_column) {
      steps_[index].cell = static_cast<uint32_t>(fields_.size());
      schema_.push_back(column_of(*fields_.emplace_back(&format_.fields[index])));
    }
    const HostField& last = format_.fields.back();
    if (format_.fields.size() > 1 && last.is_text() && last.prefix == 0 &&
        format_.fields.end()[-2].terminator != last.terminator)
      last_delimiter_ = format_.fields.end()[-2].terminator;
  }

  // What only the values show: a decimal's precision, and text that is not in its declared code page.
  void learn_from(std::string_view start, bool trusts_encoding) {
    std::vector<std::string> texts(schema_.size());
    walk(start, [&](const char* bytes, const Cell* cells) {
      for (size_t index = 0; index < schema_.size(); ++index) {
        if (cells[index].size == Cell::kNull || (cells[index].size & kIsChunked) != 0) continue;
        const std::string_view value(bytes + cells[index].offset, cells[index].size);
        if (fields_[index]->type == "SQLCHAR") texts[index].append(value).push_back('\n');
        if (schema_[index].type.kind == Kind::number && !fields_[index]->is_text())
          schema_[index].type = decimal_type_in(value).value_or(schema_[index].type);
      }
    });
    for (size_t index = 0; index < schema_.size() && !trusts_encoding; ++index) {
      if (texts[index].empty()) continue;
      Buffer text;
      text.append(texts[index]);
      EncodingCheck(format_.encoding_of(*fields_[index])).observe(text.view(), /*is_last=*/true);
    }
  }

  const Schema& schema() const override { return schema_; }

  size_t split(std::string_view bytes, size_t start, size_t limit, Cell* cells) const override {
    const char* const base = bytes.data();
    size_t at = start;
    // The usual fields are taken on trust, and may run into the padding or past the bytes; the end of the
    // loop sees to that.
    for (const Step& step : steps_) {
      if (at > bytes.size()) [[unlikely]] {
        return kNeedsMore;
      }
      if (step.way == Step::Way::fixed) {
        cells[step.cell] = {.offset = static_cast<uint32_t>(at), .size = step.size};
        at += step.size;
      } else if (step.way == Step::Way::sized_or_null && load<uint8_t>(base + at) == step.size) {
        cells[step.cell] = {.offset = static_cast<uint32_t>(at + 1), .size = step.size};
        at += step.size + 1;
      } else if (step.way == Step::Way::counted && load<uint16_t>(base + at) <= step.size) {
        cells[step.cell] = {.offset = static_cast<uint32_t>(at + 2), .size = load<uint16_t>(base + at)};
        at += size_t{2} + load<uint16_t>(base + at);
      } else {
        const HostField& field = format_.fields[static_cast<size_t>(&step - steps_.data())];
        Cell skipped{};
        at = split_field(bytes, at, limit, field, field.column == 0 ? skipped : cells[step.cell]);
        if (&step == &steps_.back() && at != kNeedsMore && !last_delimiter_.empty())
          check_last_field(bytes.substr(start, at - start));
      }
    }
    return at > bytes.size() ? kNeedsMore : at;
  }

  ColumnDecoder make_decoder(size_t column) const override {
    return make_field_decoder(*fields_[column], schema_[column].type, format_.encoding_of(*fields_[column]));
  }

  std::string remedy(std::string_view start) const override {
    const std::string& ending = format_.fields.back().terminator;
    if (ending.empty()) {
      return "Check that the format file or schema is that of the table which the file came from: its types, "
             "their order, and which are NOT NULL. freebcp -n has a layout of its own, so use its -c.";
    }
    for (const HostField& field : format_.fields) {
      if (!start.empty() && !start.contains(field.terminator))
        return fmt::format(
            "The terminator \"{}\" of field \"{}\" is not in the file's first bytes{}.",
            visible(field.terminator), field.name,
            field.terminator == "\r\n" && start.contains('\n') ? ": its lines end in \\n alone" : "");
    }
    return "Check the format file's terminators, and its count of fields.";
  }

  NamedValues details() const override { return {{"fields", format_count(format_.fields.size())}}; }

 private:
  static Step step_for(const HostField& field) {
    const size_t size = field.size;
    if (!field.terminator.empty() || field.column == 0 || field.length > 8'000) return {};
    if (field.prefix == 0) return {.way = Step::Way::fixed, .size = static_cast<uint32_t>(field.length)};
    if (field.prefix == 1 && size > 0)
      return {.way = Step::Way::sized_or_null, .size = static_cast<uint32_t>(size)};
    return field.prefix == 2 && size == 0
               ? Step{.way = Step::Way::counted, .size = static_cast<uint32_t>(field.length)}
               : Step();
  }

  [[noreturn]] static void refuse(const HostField& field, const std::string& problem) {
    throw RecordFault{fmt::format("field \"{}\" {}", field.name, problem)};
  }

  static size_t split_field(std::string_view bytes, size_t at, size_t limit, const HostField& field,
                            Cell& cell) {
    const bool is_ended_by_terminator = field.prefix == 0 && !field.terminator.empty() && field.size == 0;
    if (is_ended_by_terminator) return split_terminated(bytes, at, field, cell);
    if (at + field.prefix > bytes.size()) return kNeedsMore;
    uint64_t size = field.length;
    if (field.prefix > 0) {
      const uint64_t all = UINT64_MAX >> (64 - 8 * field.prefix);
      size = load<uint64_t>(bytes.data() + at) & all;
      at += field.prefix;
      if (size == all) {
        cell = kNullCell;
        return pass_terminator(bytes, at, field);
      }
      if (size == UINT64_MAX - 1) return split_chunks(bytes, at, limit, field, cell);
    }
    check_size(size, limit, field);
    cell = {.offset = static_cast<uint32_t>(at), .size = static_cast<uint32_t>(size)};
    return pass_terminator(bytes, at + size, field);
  }

  static void check_size(uint64_t size, size_t limit, const HostField& field) {
    const size_t exact = field.size;
    // A character of the column may take three bytes in the file.
    const size_t most =
        field.length == 0 ? limit : std::min(limit, field.length * (field.type == "SQLCHAR" ? 3 : 1));
    if (exact > 0 ? size != exact : size > most)
      refuse(field, fmt::format("has a length of {}, but {}", format_count(size, "byte"),
                                exact > 0 ? fmt::format("{} takes {}", field.type, exact)
                                          : "its limit is " + format_count(most)));
  }

  static size_t pass_terminator(std::string_view bytes, size_t at, const HostField& field) {
    if (at + field.terminator.size() > bytes.size()) return kNeedsMore;
    if (!bytes.substr(at).starts_with(field.terminator))
      refuse(field, fmt::format("is not followed by its terminator \"{}\"", visible(field.terminator)));
    return at + field.terminator.size();
  }

  // As the server sent it, which is how bcp writes long xml.
  static size_t split_chunks(std::string_view bytes, size_t start, size_t limit, const HostField& field,
                             Cell& cell) {
    size_t at = start;
    for (uint32_t size = 1; size != 0; at += sizeof size + size) {
      if (at + sizeof size > bytes.size()) return kNeedsMore;
      size = load<uint32_t>(bytes.data() + at);
      check_size(at - start + size, limit, field);
    }
    cell = {.offset = static_cast<uint32_t>(start), .size = static_cast<uint32_t>(at - start) | kIsChunked};
    return pass_terminator(bytes, at, field);
  }

  static size_t split_terminated(std::string_view bytes, size_t start, const HostField& field, Cell& cell) {
    const size_t unit = field.is_wide() ? 2 : 1;
    size_t end = bytes.find(field.terminator, start);
    while (end != std::string_view::npos && (end - start) % unit != 0)
      end = bytes.find(field.terminator, end + 1);
    if (end == std::string_view::npos) return kNeedsMore;
    std::string_view value = bytes.substr(start, end - start);
    // For bcp on Windows, \n means CR LF.
    if (field.is_text() && field.terminator == std::string_view("\n\0", unit) &&
        value.ends_with(std::string_view("\r\0", unit)))
      value.remove_suffix(unit);
    const bool is_empty_text = field.is_text() && value == std::string_view("\0\0", unit);
    cell = value.empty() ? kNullCell
                         : Cell{.offset = static_cast<uint32_t>(start),
                                .size = is_empty_text ? 0 : static_cast<uint32_t>(value.size())};
    return end + field.terminator.size();
  }

  // A value may hold a line break, and the last may hold the delimiter, but both at once is how a short row
  // looks.
  void check_last_field(std::string_view record) const {
    const std::string& ending = format_.fields.back().terminator;
    if (ending.empty() || record.find(ending) + ending.size() == record.size()) return;
    size_t delimiters = 0;
    for (size_t at = 0; (at = record.find(last_delimiter_, at)) != std::string_view::npos;
         at += last_delimiter_.size())
      ++delimiters;
    if (std::cmp_greater(delimiters, std::ranges::count_if(format_.fields, [&](const HostField& field) {
                           return field.terminator.contains(last_delimiter_);
                         })))
      throw RecordFault{"the row has too few fields, and runs into the next"};
  }

  FormatFile format_;
  std::vector<Step> steps_;               // for each field
  std::vector<const HostField*> fields_;  // for each column
  Schema schema_;
  std::string last_delimiter_;  // if rows are lines of text
};

}  // namespace

std::unique_ptr<RecordFile> open_fields(TextFeed feed, FormatFile format, bool trusts_encoding) {
  const HostField& first = format.fields.front();
  if (const std::string_view mark = first.is_text() && first.prefix == 0
                                        ? byte_order_mark_of(first.is_wide() ? "utf-16le" : "utf-8")
                                        : "";
      !mark.empty() && feed.input().peek(mark.size()).starts_with(mark)) {
    feed.input().skip(mark.size());
    feed.offset = mark.size();
    if (!first.is_wide()) format.encoding = kUtf8;
  } else if (first.type == "SQLCHAR" && first.prefix == 0 && feed.input().peek(2).starts_with("\xFF\xFE")) {
    throw Error(Cause::value, "it is in UTF-16, but the format file has SQLCHAR fields",
                "Make a format file for it with tablehaul inspect --write-format-file, or bcp format -w.");
  }
  auto layout = std::make_unique<FieldLayout>(std::move(format));
  layout->learn_from(start_of(feed.input()), trusts_encoding);
  return open_binary_records(std::move(feed), std::move(layout));
}

}  // namespace tablehaul::bcp
