#include "format/jsonl/json_file.h"

#include <fmt/format.h>

// Or simdjson would trust a record to have as many closing brackets as opening ones.
#define SIMDJSON_CHECK_EOF 1
#include <simdjson.h>

#include <unordered_map>

#include "base/quantity.h"
#include "base/text.h"
#include "format/jsonl/json_splitter.h"
#include "table/number_text.h"

namespace tablehaul {
namespace {

namespace ondemand = simdjson::ondemand;
using ondemand::json_type;

// Thrown for a record that is valid to simdjson but not to us.
struct BadRecord : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The text of a number, true or false; empty for null.
std::string_view scalar_text(ondemand::value& value, json_type type) {
  if (type == json_type::unknown)
    throw BadRecord("the record is not valid JSON (a value is missing, or is not of any JSON type)");
  std::string_view token = value.raw_json_token();
  if (static_cast<uint8_t>(token.back()) <= ' ') token = trim(token);
  const bool is_number = type == json_type::number && (parse_short_number(token) || is_json_number(token));
  if (is_number || token == "true" || token == "false") return token;
  if (token != "null") throw BadRecord(fmt::format("'{}' is not a JSON value", excerpt(token)));
  return {};
}

// Appends a value as JSON without its white space. Going through all of it is what validates it.
void append_json(ondemand::value value, size_t depth, Buffer& out) {
  const json_type type = value.type();
  if (type != json_type::object && type != json_type::array) {
    if (type == json_type::string) {
      const std::string_view token = value.raw_json_token();
      if (value.get_wobbly_string().error() != simdjson::SUCCESS)
        throw BadRecord("a string has an invalid escape");
      out.append(trim(token));
    } else {
      const std::string_view text = scalar_text(value, type);
      out.append(text.empty() ? "null" : text);
    }
    return;
  }
  if (depth >= kMaxJsonDepth)
    throw BadRecord(fmt::format("the record is nested deeper than the limit of {}", kMaxJsonDepth));
  std::string_view before = type == json_type::object ? "{" : "[";
  if (type == json_type::object) {
    for (ondemand::field field : value.get_object()) {
      out.append(std::exchange(before, ","));
      out.append(trim(field.key_raw_json_token()));
      out.append(":");
      append_json(field.value(), depth + 1, out);
    }
  } else {
    for (auto element : value.get_array()) {
      out.append(std::exchange(before, ","));
      append_json(element.value(), depth + 1, out);
    }
  }
  if (before != ",") out.append(before);
  out.append(type == json_type::object ? "}" : "]");
}

class JsonRecords final : public Records {
 public:
  JsonRecords(std::shared_ptr<JsonSplitter> splitter, std::span<const std::string> root)
      : splitter_(std::move(splitter)), root_(root) {}

  void expect_columns(size_t count) override { row_size_ = count * sizeof(size_t); }

  std::optional<size_t> read(size_t target) override {
    rewind();
    if (!splitter_->split(text_, spans_, target, row_size_)) return std::nullopt;
    return text_.size() + spans_.size() * row_size_;
  }

  bool decode(Batch& batch, std::vector<RowProblem>& problems) override {
    if (next_row_ == spans_.size()) return false;
    first_row_ = next_row_;
    // Sparse records fill far more cells than they have bytes.
    const size_t cell_bytes = spans_.size() * names_.size() * sizeof(size_t);
    batch.rows = std::min({rows_per_batch(spans_.size(), names_.size(), std::max(text_.size(), cell_bytes)),
                           spans_.size() - first_row_, size_t{512}});
    next_row_ += batch.rows;
    batch_ = &batch;
    next_backslash_ = text_.data();
    batch_end_ = origin(batch.rows - 1).bytes.end();
    batch.columns.resize(names_.size());
    for (size_t index = 0; index < names_.size(); ++index) begin_column(index);
    for (size_t row = 0; row < batch.rows; ++row) {
      try {
        parse_record(row);
      } catch (const simdjson::simdjson_error& fault) {
        const bool is_encoding = fault.error() == simdjson::UTF8_ERROR;
        problems.push_back({.row = row,
                            .reason = is_encoding
                                          ? "the text is not valid UTF-8"
                                          : fmt::format("the record is not valid JSON ({})", fault.what()),
                            .remedy = is_encoding ? "Name the file's encoding with --in-encoding."
                                                  : "Mend it, or check that the file is whole."});
      } catch (const BadRecord& fault) {
        problems.push_back({.row = row, .reason = fault.what(), .remedy = "Mend the record."});
      }
    }
    for (size_t index = 0; index < names_.size(); ++index) fill_with_nulls(index, batch.rows);
    return true;
  }

  void rewind() override { next_row_ = 0; }

  const Schema& columns() const override { return names_; }

  RowOrigin origin(size_t row) const override {
    const RowSpan& span = spans_[first_row_ + row];
    return {
        .unit = "line", .number = span.line, .bytes = text_.view().substr(span.begin, span.end - span.begin)};
  }

 private:
  struct Key {
    std::string as_written;  // with its closing quote
    size_t usual_next = 0;   // records mostly have their fields in one order
    size_t rows_filled = 0;

    bool starts(std::string_view text) const {
      if (as_written.size() > 16 || as_written.size() > text.size()) return text.starts_with(as_written);
      // A string always has room for 16 bytes.
      return ((load<UInt128>(text.data()) ^ load<UInt128>(as_written.data()))
              << (128 - 8 * as_written.size())) == 0;
    }
  };

  void begin_column(size_t index) {
    Column& column = batch_->columns[index];
    column.reset(Type{}, batch_->rows);
    column.begin_offsets();
    std::fill_n(column.marks.reset<Mark>(batch_->rows), batch_->rows, Mark::absent);
    keys_[index].rows_filled = 0;
  }

  void fill_with_nulls(size_t index, size_t rows) {
    Column& column = batch_->columns[index];
    for (size_t& row = keys_[index].rows_filled; row < rows; ++row) {
      column.set_null(row);
      column.offsets.as<size_t>()[row + 1] = column.data.size();
    }
  }

  size_t find_column(ondemand::field& field) {
    const std::string as_written = std::string(field.escaped_key()) + '"';
    const auto [found, is_new] =
        indexes_.try_emplace(std::string(field.unescaped_key().value()), names_.size());
    if (!is_new) return found->second;
    if (names_.size() == kMaxColumns) {
      throw Error(Cause::value,
                  fmt::format("the records have more than {} different fields", format_count(kMaxColumns)),
                  "Their names may be data: nest them under one field.");
    }
    names_.push_back({.name = found->first});
    keys_.push_back({.as_written = as_written});
    batch_->columns.emplace_back();
    begin_column(found->second);
    return found->second;
  }

  void parse_record(size_t row) {
    const std::string_view record = origin(row).bytes;
    ondemand::document document =
        parser_.iterate(record.data(), record.size(), record.size() + Buffer::kPadding);
    if (document.type().value() != json_type::object) throw BadRecord("the record is not a JSON object");
    find_root(document.get_object(), root_, row);
    if (!document.at_end()) throw BadRecord("more follows the record on its line");
  }

  // What lies beside the root is read too, since only that shows the record to be whole.
  void find_root(ondemand::object object, std::span<const std::string> path, size_t row) {
    if (path.empty()) {
      add_fields(object, row);
      return;
    }
    int found = 0;
    for (ondemand::field field : object) {
      if (field.unescaped_key().value() == path.front() &&
          field.value().type().value() == json_type::object) {
        if (++found == 1) find_root(field.value().get_object(), path.subspan(1), row);
      } else {
        nested_.clear();
        append_json(field.value(), 1, nested_);
      }
    }
    if (found != 1) {
      throw BadRecord(fmt::format("the record has {} object \"{}\", which --record-root names",
                                  found == 0 ? "no" : "more than one", path.front()));
    }
  }

  void add_fields(ondemand::object object, size_t row) {
    const char* const record_end = origin(row).bytes.end();
    size_t previous = SIZE_MAX;
    for (ondemand::field field : object) {
      size_t index = previous == SIZE_MAX ? usual_first_ : keys_[previous].usual_next;
      const std::string_view rest(field.key().raw(), record_end);
      if (index >= keys_.size() || !keys_[index].starts(rest)) {
        index = find_column(field);
        (previous == SIZE_MAX ? usual_first_ : keys_[previous].usual_next) = index;
      }
      add_value(index, row, field.value());
      previous = index;
    }
  }

  void add_value(size_t index, size_t row, ondemand::value& value) {
    if (keys_[index].rows_filled != row) {
      if (keys_[index].rows_filled > row)
        throw BadRecord(fmt::format("the record has the field \"{}\" twice", names_[index].name));
      fill_with_nulls(index, row);
    }
    Column& column = batch_->columns[index];
    const json_type type = value.type();
    Mark mark = Mark::literal;
    if (type == json_type::string) {
      mark = Mark::string;
      append_string(value, column.data);
    } else if (type == json_type::object || type == json_type::array) {
      mark = Mark::nested;
      nested_.clear();
      append_json(value, 1, nested_);
      column.data.append(nested_.view());
    } else if (const std::string_view text = scalar_text(value, type); text.empty()) {
      column.set_null(row);
    } else {
      column.data.set_end(copy_padded(column.data.room(text.size()), text.data(), text.size()));
    }
    column.offsets.as<size_t>()[row + 1] = column.data.size();
    column.marks.as<Mark>()[row] = mark;
    ++keys_[index].rows_filled;
  }

  // Straight into the column, since the parser's own room for strings is outside the budget.
  void append_string(ondemand::value& value, Buffer& text) {
    const std::string_view token = value.raw_json_token();  // with its quotes, and any white space after them
    const ondemand::raw_json_string raw = value.get_raw_json_string();
    char* const out = text.room(token.size());
    if (next_backslash_ < token.begin()) {
      const std::string_view rest(token.begin(), batch_end_);
      next_backslash_ = rest.begin() + std::min(rest.find('\\'), rest.size());
    }
    auto* unescaped = reinterpret_cast<uint8_t*>(out);
    text.set_end(next_backslash_ >= token.end() ? copy_padded(out, raw.raw(), token.rfind('"') - 1)
                                                : parser_.unescape(raw, unescaped).value().end());
  }

  std::shared_ptr<JsonSplitter> splitter_;
  std::span<const std::string> root_;
  size_t row_size_ = 0;
  Buffer text_;
  std::vector<RowSpan> spans_;
  size_t first_row_ = 0;
  size_t next_row_ = 0;
  Batch* batch_ = nullptr;
  const char* batch_end_ = nullptr;
  const char* next_backslash_ = nullptr;  // strings that end before it need no unescaping
  ondemand::parser parser_;
  Buffer nested_;
  Schema names_;
  std::vector<Key> keys_;
  std::unordered_map<std::string, size_t> indexes_;
  size_t usual_first_ = 0;
};

class JsonFile final : public RecordFile {
 public:
  JsonFile(TextFeed feed, std::vector<std::string> root)
      : splitter_(std::make_shared<JsonSplitter>(std::move(feed))), root_(std::move(root)) {}

  const Schema& schema() const override { return no_columns_; }

  NamedValues details() const override {
    return {{"records", splitter_->is_array() ? "in one array" : "one after another"}};
  }

  std::unique_ptr<Records> make_records(Losses& /*losses*/) override {
    return std::make_unique<JsonRecords>(splitter_, root_);
  }

  std::unique_ptr<Records> make_sample(Losses& /*losses*/) override {
    return std::make_unique<JsonRecords>(std::make_shared<JsonSplitter>(splitter_->sample()), root_);
  }

 private:
  std::shared_ptr<JsonSplitter> splitter_;
  std::vector<std::string> root_;
  Schema no_columns_;
};

}  // namespace

std::unique_ptr<RecordFile> open_json(TextFeed feed, std::vector<std::string> root) {
  return std::make_unique<JsonFile>(std::move(feed), std::move(root));
}

}  // namespace tablehaul
