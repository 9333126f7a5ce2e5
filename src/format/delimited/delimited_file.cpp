#include "format/delimited/delimited_file.h"

#include <fmt/format.h>
#include <simdutf.h>

#include <algorithm>

#include "base/quantity.h"
#include "base/text.h"
#include "bytes/encoding.h"
#include "format/delimited/field_unescaper.h"
#include "format/delimited/row_splitter.h"
#include "table/transcode.h"

namespace tablehaul {
namespace {

using Ending = RowSplitter::Ending;

// What all lanes share of one file. None of it changes once the file is open.
struct Description {
  Layout layout;
  std::string encoding;                     // for messages
  size_t known_columns = 0;                 // for reading field by field
  std::vector<const CodePage*> code_pages;  // for columns that are not UTF-8 like the rest; mostly empty
  bool doubts_quotes = false;
};

class DelimitedRecords final : public Records {
 public:
  DelimitedRecords(const Description& file, std::shared_ptr<TextFeed> feed, Losses& losses)
      : file_(file),
        dialect_(file.layout.dialect),
        width_(file.layout.columns.size()),
        feed_(std::move(feed)),
        losses_(losses),
        splitter_(dialect_, file.known_columns),
        unescaper_(dialect_) {}

  std::optional<size_t> read(size_t target) override {
    // However short a row is, its reject takes some room.
    const auto fill_chunk = [&](size_t most_rows) {
      return fill(target, std::min(most_rows, target / 64 + 1));
    };
    if (width_ == 0 || feed_->fill_in_window(fill_chunk) == 0) return std::nullopt;
    batch_rows_ = rows_per_batch(raw_.rows, width_, raw_.footprint());
    return raw_.footprint();
  }

  bool decode(Batch& batch, std::vector<RowProblem>& problems) override {
    if (next_row_ == raw_.rows) return false;
    first_row_ = next_row_;
    batch.rows = std::min(batch_rows_, raw_.rows - first_row_);
    next_row_ += batch.rows;
    for (; next_fault_ < faults_.size() && faults_[next_fault_].row < next_row_; ++next_fault_) {
      problems.push_back(faults_[next_fault_]);
      problems.back().row -= first_row_;
    }
    const char* begin = raw_.bytes.data() + spans_[first_row_].begin;
    const bool is_valid = simdutf::validate_utf8(begin, spans_[next_row_ - 1].end - spans_[first_row_].begin);
    batch.columns.resize(width_);
    for (size_t index = 0; index < width_; ++index) {
      const RawColumn raw{.bytes = raw_.bytes.data(),
                          .cells = raw_.cells.as<Cell>() + first_row_ * width_ + index,
                          .stride = width_,
                          .rows = batch.rows};
      prefetch_next_batch(index);
      const auto short_size = [](Cell cell, size_t) { return cell.size & RowSplitter::kSizeMask; };
      const auto any_size = [&](Cell cell, size_t row) {
        return RowSplitter::whole_size(
            cell, index + 1 < width_ ? raw.cells[row * width_ + 1].offset : spans_[first_row_ + row].end);
      };
      const bool has_escapes = raw_.bytes.size() <= RowSplitter::kSizeMask
                                   ? gather(raw, batch.columns[index], short_size)
                                   : gather(raw, batch.columns[index], any_size);
      // PostgreSQL's escapes can spell any byte.
      if (!is_valid || !file_.code_pages.empty() || (has_escapes && dialect_.postgres))
        make_utf8(index, batch.columns[index], problems);
    }
    return true;
  }

  void rewind() override { next_row_ = next_fault_ = 0; }

  const Schema& columns() const override { return file_.layout.columns; }

  RowOrigin origin(size_t row) const override {
    const RowSpan& span = spans_[first_row_ + row];
    return {.unit = "line",
            .number = span.line,
            .bytes = raw_.bytes.view().substr(span.begin, span.end - span.begin)};
  }

 private:
  // Returns no rows only at the end.
  size_t fill(size_t target, size_t most_rows) {
    size_t position = 0;
    do {
      raw_.clear();
      spans_.clear();
      faults_.clear();
      rewind();
      Buffer& text = raw_.bytes;
      text.room(target);
      raw_.cells.room(target);
      feed_->begin_chunk(text);
      for (position = 0; split_rows(position, target, most_rows);)
        feed_->pull(text, position, "A quote may be left open there, or the row terminator may be wrong.");
      feed_->end_chunk(text, position);
    } while (raw_.rows == 0 && position >= target);  // of blank lines
    return raw_.rows;
  }

  // Splits the rows that have arrived. Returns whether it needs more bytes.
  bool split_rows(size_t& position, size_t target, size_t most_rows) {
    const std::string_view text = raw_.bytes.view();
    splitter_.set_text(text, feed_->has_ended() && !feed_->is_cut(), position);
    const bool rows_are_lines = dialect_.row_terminator.ends_with('\n');
    while (position < text.size() && position + raw_.cells.size() < target && raw_.rows < most_rows) {
      auto* cells = reinterpret_cast<Cell*>(raw_.cells.room((width_ + 1) * sizeof(Cell)));
      const RowSplitter::Row row = splitter_.split(cells, width_);
      if (row.ending == Ending::needs_more) break;
      const bool is_usual = row.ending == Ending::terminator && row.fields == width_ &&
                            row.fault == nullptr && (width_ > 1 || !dialect_.postgres);
      if (is_usual || keep_unusual(row, text.substr(position, row.content_end - position), cells)) {
        raw_.add_row(width_);
        spans_.push_back({.begin = static_cast<uint32_t>(position),
                          .end = static_cast<uint32_t>(row.end),
                          .line = feed_->line});
      }
      feed_->line += 1 + (rows_are_lines ? row.inner_lines : 0);
      position = row.end;
    }
    return !feed_->has_ended() && position + raw_.cells.size() < target && raw_.rows < most_rows;
  }

  // Returns false for a line that is no row.
  bool keep_unusual(const RowSplitter::Row& row, std::string_view content, Cell* cells) {
    if (row.ending == Ending::open_quote) {
      throw feed_->failure("a quote opens in this row and never closes",
                           "Check that the file is whole. If its quotes are data, pass --in-quote none.");
    }
    const bool is_dos_end = row.ending == Ending::end_of_text && content == "\x1A";
    const bool is_blank = trim(content).empty() && (row.fields == 1 || !dialect_.widths.empty());
    if (is_dos_end || (width_ > 1 && is_blank) || (dialect_.postgres && content == "\\.")) return false;
    // People save files without a last terminator, but a program that stops there was cut short.
    if (row.ending == Ending::end_of_text && !dialect_.is_saved_by_people()) {
      throw feed_->failure(
          "the file ends before this row's terminator, so it may be cut short",
          "Export it again. If it is whole, check --in-row-terminator and the number of columns.");
    }
    if (row.fault == nullptr && row.fields == width_) return true;
    std::fill_n(cells, width_, Cell{.offset = static_cast<uint32_t>(row.content_end), .size = 0});
    const bool lacks_count = dialect_.bcp && file_.known_columns == 0;
    faults_.push_back(
        {.row = raw_.rows,
         .column = {},
         .reason = row.fault != nullptr
                       ? row.fault
                       : fmt::format("the row has {}, not {}", format_count(row.fields, "field"), width_),
         .remedy = lacks_count ? "If values hold line breaks, give the columns with --schema."
                               : "Mend the row, or check --in-delimiter, --in-quote and --in-skip-lines."});
    return true;
  }

  // A row group's chunk is larger than the cache. Fetch one column's share of the next batch while this one
  // is decoded.
  void prefetch_next_batch(size_t index) const {
    if (next_row_ + batch_rows_ >= raw_.rows) return;
    const auto prefetch = [&](const char* begin, size_t size) {
      for (size_t at = size * index / width_; at < size * (index + 1) / width_; at += 64)
        __builtin_prefetch(begin + at, 0, 2);
    };
    prefetch(raw_.cells.data() + next_row_ * width_ * sizeof(Cell), batch_rows_ * width_ * sizeof(Cell));
    prefetch(raw_.bytes.data() + spans_[next_row_].begin,
             spans_[next_row_ + batch_rows_].begin - spans_[next_row_].begin);
  }

  [[noreturn]] void refuse_quotes(const RawColumn& raw) const {
    size_t row = 0;
    while ((raw[row].size & RowSplitter::kQuoted) == 0) ++row;
    throw Error(Cause::value,
                fmt::format("line {} has a field that starts with a quote, which may enclose it or be data",
                            origin(row).number),
                "Say which, with --in-quote '\"' or --in-quote none.");
  }

  // Returns whether any field had escapes.
  bool gather(const RawColumn raw, Column& column, auto size_of) {
    column.reset(Type{}, raw.rows);
    column.begin_offsets();
    // Nearly every field is copied as it is. The few with escapes are too, and are shortened afterwards.
    const size_t null_size = dialect_.null.size();
    uint32_t flags = 0;
    const auto append = [&](auto read_field) {
      append_cells(raw.bytes, raw.rows, column, 0, [&, raw](size_t row) {
        const Cell cell = raw[row];
        flags |= cell.size;
        const uint32_t size = size_of(cell, row);
        return read_field(Cell{.offset = cell.offset, .size = size},
                          size | (cell.size & RowSplitter::kQuoted));
      });
    };
    // bcp writes the empty string as one NUL.
    const auto is_bcp_empty = [raw, is_bcp = dialect_.bcp](Cell field, uint32_t unquoted_size) {
      return is_bcp && raw.bytes[field.offset] == '\0' && unquoted_size == 1;
    };
    if (null_size == 0) {
      append([=](Cell field, uint32_t unquoted_size) {
        if (is_bcp_empty(field, unquoted_size)) return Cell{};
        field.size -= unquoted_size == 0 ? 1 : 0;  // wraps round to kNull
        return field;
      });
    } else {
      append([&, raw](Cell field, uint32_t unquoted_size) {
        if (unquoted_size == null_size &&
            std::string_view(raw.bytes + field.offset, null_size) == dialect_.null)
          return kNullCell;
        return is_bcp_empty(field, unquoted_size) ? Cell{} : field;
      });
    }
    if (file_.doubts_quotes && (flags & RowSplitter::kQuoted) != 0) refuse_quotes(raw);
    if ((flags & RowSplitter::kHasEscapes) != 0) unescape(raw, column);
    return (flags & RowSplitter::kHasEscapes) != 0;
  }

  void unescape(const RawColumn raw, Column& column) {
    size_t* offsets = column.offsets.as<size_t>();
    const char* const bytes = column.data.data();
    char* const first = scratch_.reset(column.data.size());
    char* out = first;
    unescaper_.set_text(column.data.view());
    for (size_t row = 0, start = 0; row < raw.rows; ++row) {
      const std::string_view field(bytes + start, bytes + offsets[row + 1]);
      const uint32_t flags = raw[row].size;
      out = (flags & RowSplitter::kHasEscapes) != 0
                ? unescaper_.write(field, (flags & RowSplitter::kQuoted) != 0, out)
                : copy_padded(out, field.data(), field.size());
      start = std::exchange(offsets[row + 1], static_cast<size_t>(out - first));
    }
    scratch_.set_end(out);
    column.data.swap(scratch_);
  }

  void make_utf8(size_t index, Column& column, std::vector<RowProblem>& problems) {
    const std::string& name = columns()[index].name;
    if (!file_.code_pages.empty() && file_.code_pages[index] != nullptr) {
      transcode_code_page(column, *file_.code_pages[index], scratch_,
                          {.column = name, .first_row = 0, .losses = &losses_});
      return;
    }
    repair_utf8(column, scratch_, [&](size_t row, std::string_view rest) {
      if (losses_.accept(Loss::characters)) return;
      const bool is_utf8 = file_.encoding == kUtf8;
      problems.push_back(
          {.row = row,
           .column = name,
           .reason = is_utf8
                         ? fmt::format("the byte {:02X} is not valid UTF-8", static_cast<uint8_t>(rest[0]))
                         : fmt::format("the text is not valid {}", file_.encoding),
           .remedy = fmt::format("Name the file's encoding with --in-encoding, such as windows-1252{}.",
                                 dialect_.netezza ? ", or give its columns with --schema" : "")});
    });
  }

  const Description& file_;
  const Dialect& dialect_;
  const size_t width_;
  std::shared_ptr<TextFeed> feed_;
  Losses& losses_;
  RowSplitter splitter_;
  FieldUnescaper unescaper_;
  RawRows raw_;
  std::vector<RowSpan> spans_;
  std::vector<RowProblem> faults_;
  Buffer scratch_;
  size_t batch_rows_ = 0;
  size_t first_row_ = 0;
  size_t next_row_ = 0;
  size_t next_fault_ = 0;
};

class DelimitedFile final : public RecordFile {
 public:
  DelimitedFile(TextFeed feed, const DelimitedOptions& options, const Note& note)
      : feed_(std::make_shared<TextFeed>(std::move(feed))) {
    file_.layout = read_layout(*feed_, options, note);
    const Dialect& dialect = file_.layout.dialect;
    file_.encoding = options.encoding.empty() ? kUtf8 : options.encoding;
    file_.doubts_quotes = options.doubts_quotes;
    if (dialect.bcp && !options.schema.empty()) file_.known_columns = file_.layout.columns.size();
    if (!dialect.netezza || !options.encoding.empty() || options.schema.empty()) return;
    for (const Field& column : schema()) {
      const auto is_it = [&](const Field& field) {
        return to_lower(field.name) == to_lower(column.name) && is_latin9_in_netezza(field);
      };
      file_.code_pages.push_back(
          std::ranges::any_of(options.schema, is_it) ? &CodePage::numbered(CodePage::kLatin9) : nullptr);
    }
  }

  const Schema& schema() const override { return file_.layout.columns; }

  const Dialect* dialect() const override { return &file_.layout.dialect; }

  NamedValues details() const override {
    const Dialect& dialect = file_.layout.dialect;
    const auto character = [](std::optional<char> c) { return c ? std::string(1, *c) : "none"; };
    return {{"delimiter", dialect.widths.empty() ? visible(dialect.delimiter) : "none, by widths"},
            {"row_terminator", visible(dialect.row_terminator)},
            {"quote", character(dialect.quote)},
            {"escape", character(dialect.escape)},
            {"null", dialect.null.empty() ? "an empty field" : dialect.null},
            {"header", dialect.header ? "yes" : "no"}};
  }

  std::unique_ptr<Records> make_records(Losses& losses) override {
    return std::make_unique<DelimitedRecords>(file_, feed_, losses);
  }

  std::unique_ptr<Records> make_sample(Losses& losses) override {
    return std::make_unique<DelimitedRecords>(file_, std::make_shared<TextFeed>(feed_->sample()), losses);
  }

 private:
  std::shared_ptr<TextFeed> feed_;
  Description file_{};
};

}  // namespace

std::unique_ptr<RecordFile> open_delimited(TextFeed feed, const DelimitedOptions& options, const Note& note) {
  return std::make_unique<DelimitedFile>(std::move(feed), options, note);
}

}  // namespace tablehaul
