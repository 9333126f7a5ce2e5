#include "format/teradata/record_file.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/quantity.h"
#include "bytes/encoding_names.h"
#include "format/binary_records.h"
#include "format/teradata/columns.h"

namespace tablehaul::teradata {
namespace {

constexpr size_t kTrialSize = 70 * kKiB;

struct Choices {
  Framing framing;
  bool has_indicators;
  Session session;
  bool ends_in_cr_lf = false;  // FASTLOAD's marker
};

bool has_marker(Framing framing) {
  return framing == Framing::text || framing == Framing::fastload || framing == Framing::fastload4;
}

class TeradataLayout final : public RecordLayout {
 public:
  TeradataLayout(std::string schema, Choices choices)
      : text_(std::move(schema)),
        choices_(std::move(choices)),
        columns_(parse_columns(text_, choices_.session)),
        length_size_(choices_.framing <= Framing::binary    ? 2
                     : choices_.framing <= Framing::binary4 ? 4
                                                            : 0),
        indicator_size_(choices_.has_indicators ? (columns_.size() + 7) / 8 : 0) {
    for (const StoredColumn& column : columns_) {
      schema_.push_back(column.field);
      steps_.push_back({.size = column.size, .prefix = column.prefix});
    }
  }

  const Schema& schema() const override { return schema_; }

  size_t split(std::string_view bytes, size_t start, size_t limit, Cell* cells) const override {
    if (start + length_size_ > bytes.size()) return kNeedsMore;
    const size_t body = start + length_size_;
    size_t end = bytes.size();
    if (length_size_ > 0) {
      const size_t length =
          length_size_ == 2 ? load<uint16_t>(bytes.data() + start) : load<uint32_t>(bytes.data() + start);
      if (length > std::min<size_t>(limit, 64 * kMiB))
        throw RecordFault{
            fmt::format("its length is {}, which is past any limit", format_count(length, "byte"))};
      end = body + length;
      if (end > bytes.size()) return kNeedsMore;
    }
    const size_t at = split_fields(bytes.data(), body, end, limit, cells);
    if (length_size_ == 0 && at > end) return kNeedsMore;
    if (length_size_ > 0 && at != end)
      throw RecordFault{fmt::format("it has {}, but the schema's columns take {}",
                                    format_count(end - body, "byte"),
                                    at > end ? "more" : format_count(at - body))};
    take_indicators(bytes.data() + body, cells);
    return pass_marker(bytes, at);
  }

  ColumnDecoder make_decoder(size_t column) const override {
    return teradata::make_decoder(columns_[column], choices_.session, choices_.has_indicators);
  }

  // Tries what else the export could have been made with.
  std::string remedy(std::string_view start) const override {
    const size_t fitting = count_fitting(start);
    size_t framed = 0;
    walk(start.substr(0, kTrialSize), [&](auto...) { ++framed; });
    std::string best;
    for (size_t number = 0; number < size_t{6} * 2 * 2 * 3; ++number) {
      Choices other{.framing = static_cast<Framing>(number % 6),
                    .has_indicators = number / 6 % 2 == 0,
                    .session = {.encoding = std::array{choices_.session.encoding, std::string(kLatin1),
                                                       std::string("utf-16le")}
                                                .at(number / 24),
                                .has_ansi_dates = number / 12 % 2 == 1}};
      // Without framing, nearly any bytes fit.
      if (other.framing == Framing::unformat && choices_.framing != Framing::unformat) continue;
      // Records that fit vouch for everything but what stands between them.
      if (fitting > 0 && (other.has_indicators != choices_.has_indicators || number >= 24 ||
                          other.session.has_ansi_dates != choices_.session.has_ansi_dates))
        continue;
      // Of two framings that fit as many records, the one that finds a marker after each is right.
      const size_t needed = has_marker(other.framing) == has_marker(choices_.framing) ? fitting + 1
                            : has_marker(other.framing) ? std::max<size_t>(fitting, 1)
                                                        : framed + 1;
      std::string options;
      if (other.framing != choices_.framing)
        options += fmt::format(" --in-framing {}", kFramingNames.at(number % 6));
      if (other.has_indicators != choices_.has_indicators)
        options += fmt::format(" --in-indicators {}", other.has_indicators ? "yes" : "no");
      if (other.session.has_ansi_dates != choices_.session.has_ansi_dates)
        options += fmt::format(" --in-date-form {}", other.session.has_ansi_dates ? "ansi" : "integer");
      if (number >= 24) options += " --in-encoding " + other.session.encoding;
      if ((best.empty() || options.size() < best.size()) && !options.empty() &&
          TeradataLayout(text_, other).count_fitting(start) >= needed)
        best = options;
    }
    if (!best.empty())
      return fmt::format(
          "Its first records would fit with{}. If that is not how it was made, check --schema.", best);
    if (fitting > 0)
      return "The first records fit, so the file is damaged here, or a column of --schema has the wrong "
             "type.";
    return "Check that --schema has the export's columns in their order, and the session's character set. "
           "Without DECIMALDIGITS 38, a longer decimal is a DECIMAL(18).";
  }

  NamedValues details() const override {
    return {{"framing", std::string(kFramingNames.at(static_cast<size_t>(choices_.framing)))},
            {"indicators", choices_.has_indicators ? "yes" : "no"}};
  }

  // None if any of them does not.
  size_t count_fitting(std::string_view start) const {
    size_t count = 0;
    Column values;
    Losses none;
    bool has_values = true;
    const bool is_framed = walk(start.substr(0, kTrialSize), [&](const char* bytes, const Cell* cells) {
      try {
        for (size_t column = 0; column < columns_.size() && count < 3; ++column)
          make_decoder(column)({.bytes = bytes, .cells = cells + column, .stride = 0, .rows = 1}, values,
                               {.column = {}, .first_row = 0, .losses = &none});
      } catch (const ValueRefused&) {
        has_values = false;
      }
      ++count;
    });
    return has_values && (is_framed || count >= 3) ? count : 0;
  }

 private:
  struct Step {
    uint32_t size;
    uint32_t prefix;
  };

  // Returns where they end, which is past `end` if they do not fit.
  size_t split_fields(const char* bytes, size_t body, size_t end, size_t limit, Cell* cells) const {
    size_t at = body + indicator_size_;
    for (const Step& step : steps_) {
      size_t size = step.size;
      if (step.prefix != 0) {
        if (at + step.prefix > end) return SIZE_MAX;
        size = load<uint64_t>(bytes + at) & (UINT64_MAX >> (64 - 8 * step.prefix));
        at += step.prefix;
        if (size > std::min<size_t>(step.size, limit)) [[unlikely]] {
          throw RecordFault{fmt::format("column \"{}\" has a length of {}, which is more than it can hold",
                                        schema_[static_cast<size_t>(&step - steps_.data())].name,
                                        format_count(size, "byte"))};
        }
      }
      *cells++ = {.offset = static_cast<uint32_t>(at), .size = static_cast<uint32_t>(size)};
      at += size;
    }
    return at;
  }

  // The first column has the top bit.
  void take_indicators(const char* bits, Cell* cells) const {
    for (size_t index = 0; index < indicator_size_; ++index) {
      for (auto byte = static_cast<uint8_t>(bits[index]); byte != 0; byte &= static_cast<uint8_t>(byte - 1)) {
        const size_t column = 8 * index + 7 - static_cast<size_t>(std::countr_zero(byte));
        if (column >= columns_.size() || !schema_[column].nullable)
          throw RecordFault{column >= columns_.size()
                                ? "it has a NULL in a column that the schema lacks"
                                : fmt::format("column \"{}\" is NOT NULL, but its indicator says NULL",
                                              schema_[column].name)};
        cells[column] = kNullCell;
      }
    }
  }

  size_t pass_marker(std::string_view bytes, size_t at) const {
    if (!has_marker(choices_.framing)) return at;
    const bool is_text = choices_.framing == Framing::text;
    if (at == bytes.size()) return kNeedsMore;
    if (bytes[at] == '\n') return at + 1;
    if (bytes[at] == '\r' && !is_text && !choices_.ends_in_cr_lf) return at + 1;
    if (bytes[at] == '\r' && at + 1 == bytes.size()) return kNeedsMore;
    if (bytes.substr(at).starts_with("\r\n")) return at + 2;
    throw RecordFault{
        fmt::format("it ends in the byte {:02X}, and not in a line break", static_cast<uint8_t>(bytes[at]))};
  }

  std::string text_;
  Choices choices_;
  std::vector<StoredColumn> columns_;
  size_t length_size_;
  size_t indicator_size_;
  Schema schema_;
  std::vector<Step> steps_;
};

}  // namespace

std::unique_ptr<RecordFile> open_records(TextFeed feed, const std::string& schema,
                                         const std::string& encoding, const Options& options,
                                         const Note& note, std::function<void(uint64_t)> on_end) {
  if (schema.empty())
    throw Error(Cause::usage, "Teradata's records do not say what their columns are",
                "Give --schema the output of SHOW TABLE.");
  const Framing framing = options.framing.value_or(Framing::fastload);
  Choices choices{.framing = framing,
                  .has_indicators = options.has_indicators.value_or(framing != Framing::text),
                  .session = {.encoding = without_mark(encoding), .has_ansi_dates = options.has_ansi_dates}};
  if (const std::string_view mark = byte_order_mark_of(encoding);
      !mark.empty() && feed.input().peek(mark.size()).starts_with(mark)) {
    feed.input().skip(mark.size());
    feed.offset = mark.size();
  }
  // After a CR, an LF could be the next record's length. The first record says how all of them end.
  const std::string_view start = start_of(feed.input());
  choices.ends_in_cr_lf = true;
  auto layout = std::make_unique<TeradataLayout>(schema, choices);
  if (!layout->walk(start, [](auto...) {}) || layout->count_fitting(start) == 0) {
    choices.ends_in_cr_lf = false;
    layout = std::make_unique<TeradataLayout>(schema, choices);
  }
  if (!choices.has_indicators && std::ranges::any_of(layout->schema(), &Field::nullable))
    note(
        "without indicators, the export has zero or blanks for NULL, and they are read as such; only dates "
        "and times are known to be NULL");
  return open_binary_records(std::move(feed), std::move(layout), std::move(on_end));
}

}  // namespace tablehaul::teradata
