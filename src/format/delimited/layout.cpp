#include "format/delimited/layout.h"

#include <fmt/format.h>
#include <simdutf.h>

#include <algorithm>
#include <set>

#include "base/quantity.h"
#include "base/text.h"
#include "format/delimited/field_unescaper.h"
#include "format/delimited/row_splitter.h"
#include "table/moment_text.h"
#include "table/number_text.h"

namespace tablehaul {
namespace {

constexpr size_t kMostTitleRows = 10;
constexpr size_t kLongestHeader = 16 * kMiB;

struct SampleRow {
  std::vector<std::string> fields;
  size_t width = 0;
  size_t end = 0;    // in the sample
  size_t lines = 0;  // up to its end
  bool follows_blank = false;
  bool has_fault = false;
};

using Rows = std::vector<SampleRow>;

// The first rows that are not blank; at least one, unless the file has none.
Rows first_rows(TextFeed& feed, const Dialect& dialect) {
  std::vector<Cell> cells(kMaxColumns + 1);
  FieldUnescaper unescaper(dialect);
  Buffer unescaped;
  for (size_t size = 64 * kKiB;; size *= 4) {
    const std::string_view text = feed.input().peek(size).substr(0, size);
    const bool is_final = text.size() < size;
    RowSplitter splitter(dialect);
    splitter.set_text(text, is_final, 0);
    Rows rows;
    bool follows_blank = false;
    for (size_t start = 0, lines = 0; start < text.size() && rows.size() < 50;) {
      const RowSplitter::Row row = splitter.split(cells.data(), kMaxColumns);
      if (row.ending == RowSplitter::Ending::needs_more) break;
      lines += 1 + row.inner_lines;
      const bool is_blank = row.fields == 1 && trim(text.substr(start, row.content_end - start)).empty();
      start = row.end;
      if (!is_blank) {
        SampleRow& sample = rows.emplace_back(
            SampleRow{{},
                      row.fields,
                      row.end,
                      lines,
                      follows_blank,
                      row.fault != nullptr || row.ending == RowSplitter::Ending::open_quote});
        for (const Cell cell : std::span(cells).first(std::min(row.fields, kMaxColumns))) {
          std::string_view field = text.substr(cell.offset, cell.size & RowSplitter::kSizeMask);
          if ((cell.size & RowSplitter::kHasEscapes) != 0) {
            char* value = unescaped.reset(field.size());
            unescaper.set_text(field);
            field = {value, unescaper.write(field, (cell.size & RowSplitter::kQuoted) != 0, value)};
          }
          sample.fields.emplace_back(field);
        }
      }
      follows_blank = is_blank;
    }
    if (rows.size() > 2 || is_final || (size >= kLongestHeader && !rows.empty())) return rows;
    if (size >= kLongestHeader) return {SampleRow{.fields = {""}, .width = 1, .has_fault = true}};
  }
}

bool is_number_or_date(std::string_view text) {
  return is_number_with_either_mark(text) || parse_moment(text, DateOrder::unknown);
}

bool has_one_cell(const SampleRow& row) {
  return std::all_of(row.fields.begin() + 1, row.fields.end(),
                     [](const std::string& field) { return trim(field).empty(); });
}

bool is_empty(const SampleRow& row) { return has_one_cell(row) && trim(row.fields[0]).empty(); }

bool has_typed_value(const SampleRow& row) { return std::ranges::any_of(row.fields, is_number_or_date); }

enum class Title : uint8_t { no, perhaps, yes };

// Whether the rows above row `index` are a title. A file of one column whose values hold delimiters looks
// much the same, and skipping its first rows would lose them, so "yes" needs something that sets the rows
// apart.
Title title_above(const Rows& rows, size_t index, bool is_usual_delimiter) {
  const SampleRow& header = rows[index];
  const std::span<const SampleRow> above = std::span(rows).first(index);
  const std::span<const SampleRow> below = std::span(rows).subspan(index + 1);
  const auto as_wide = [&](const SampleRow& row) { return row.width == header.width; };
  const std::set<std::string> distinct(header.fields.begin(), header.fields.end());
  if (has_one_cell(header) || distinct.size() + 1 < header.width || is_number_or_date(header.fields[0]) ||
      10 * std::ranges::count_if(below, as_wide) < 8 * std::ssize(below)) {
    return Title::no;
  }
  const bool follows_gap = header.follows_blank || is_empty(above.back());
  const bool is_typed_below = !has_typed_value(header) && std::ranges::any_of(below, has_typed_value);
  if (follows_gap && (has_one_cell(above[0]) || (is_typed_below && std::ranges::none_of(above, as_wide))))
    return Title::yes;
  if (!std::ranges::all_of(above, has_one_cell) || has_typed_value(header)) return Title::no;
  if (is_typed_below) return Title::yes;
  const bool is_phrase = above[0].fields[0].contains(' ');
  if (is_phrase && header.width > 2 && is_usual_delimiter && !header.fields[1].starts_with(' '))
    return Title::yes;
  return is_phrase && !is_usual_delimiter && !header.fields[1].starts_with(' ') ? Title::perhaps : Title::no;
}

// One way to read the first rows.
struct Reading {
  Dialect dialect;
  Rows rows;
  size_t first = 0;  // the header or first data row, after any title
  Title title = Title::no;
  size_t agreeing = 0;  // rows as wide as that one; 0 if it has a single field
};

Reading try_reading(TextFeed& feed, const Dialect& dialect, bool may_have_title) {
  Reading reading{.dialect = dialect, .rows = first_rows(feed, dialect)};
  const Rows& rows = reading.rows;
  if (rows.empty()) return reading;
  const bool is_usual_delimiter = dialect.delimiter == Dialect::of(dialect.format).delimiter;
  const bool could_be_title =
      rows.size() > 1 && (has_one_cell(rows[0]) || rows[0].width != rows.back().width);
  for (size_t index = 1;
       may_have_title && could_be_title && index < std::min(rows.size(), kMostTitleRows + 1); ++index) {
    reading.title = title_above(rows, index, is_usual_delimiter);
    if (reading.title == Title::no) continue;
    reading.first = index;
    break;
  }
  const size_t width = rows[reading.first].width;
  const auto agreeing =
      std::count_if(rows.begin() + static_cast<ptrdiff_t>(reading.first), rows.end(),
                    [&](const SampleRow& row) { return row.width == width && !row.has_fault; });
  if (width > 1 && !rows[reading.first].has_fault) reading.agreeing = static_cast<size_t>(agreeing);
  return reading;
}

Reading recognise_delimiter(TextFeed& feed, const Dialect& usual, bool may_have_title, size_t known_width) {
  Reading best = try_reading(feed, usual, may_have_title);
  // The share of rows that agree, in tenths; then the fewest rows taken for a title.
  const auto rank = [&](const Reading& reading) {
    const bool fits =
        reading.agreeing > 0 && (known_width == 0 || reading.rows[reading.first].width == known_width);
    return std::pair(fits ? 1 + 10 * reading.agreeing / (reading.rows.size() - reading.first) : 0,
                     kMostTitleRows - reading.first);
  };
  std::string rival;
  std::string ragged;  // in nearly every row, but not equally often
  for (const std::string delimiter : {",", ";", "\t", "|"}) {
    Dialect dialect = usual;
    dialect.delimiter = delimiter;
    if (delimiter == usual.delimiter || usual.null.contains(delimiter) ||
        usual.row_terminator.contains(delimiter))
      continue;
    Reading reading = try_reading(feed, dialect, may_have_title);
    // Without a header, a stray semicolon in the first value must not split a one-column file.
    if (rank(reading).first < (usual.header ? 1U : 9U)) {
      const auto split =
          std::ranges::count_if(reading.rows, [](const SampleRow& row) { return row.width > 1; });
      if (!usual.header && split > 2 && 10 * split >= 8 * std::ssize(reading.rows)) ragged = delimiter;
      continue;
    }
    if (rank(reading) > rank(best)) {
      best = std::move(reading);
      rival.clear();
    } else if (rank(reading) == rank(best)) {
      rival = delimiter;
    }
  }
  if (best.agreeing == 0 && known_width != 1 && !ragged.empty()) {
    throw Error(
        Cause::value,
        fmt::format("nearly every row holds '{}', but not equally often, so the rows are either ragged or of "
                    "one column",
                    visible(ragged)),
        "Name the delimiter with --in-delimiter. A line break in a value that is not quoted would do this.");
  }
  // A tab is never part of a name or a number.
  if (rival == "\t") {
    best.dialect.delimiter = rival;
    return try_reading(feed, best.dialect, may_have_title);
  }
  if (!rival.empty() && best.dialect.delimiter != "\t") {
    throw feed.failure(fmt::format("the delimiter is ambiguous: the rows split as well at '{}' as at '{}'",
                                   best.dialect.delimiter, rival),
                       "Give it with --in-delimiter.");
  }
  return best;
}

void recognise_line_ends(TextFeed& feed, Dialect& dialect, const Note& note) {
  bool is_quoted = false;
  const std::string_view text = feed.input().peek(64 * kKiB);
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == dialect.quote) is_quoted = !is_quoted;
    if (is_quoted || (text[at] != '\r' && text[at] != '\n')) continue;
    if (text[at] == '\n' || text.substr(at + 1).starts_with('\n')) return;
    // The longer one is what Python's csv module writes on Windows, when its file is opened as plain text.
    const bool is_doubled = text.substr(at).starts_with("\r\r\n");
    dialect.row_terminator = is_doubled ? "\r\r\n" : "\r";
    note(is_doubled ? "lines end in CR CR LF" : "lines end in CR");
    return;
  }
}

void skip_line(TextFeed& feed, char end) {
  for (std::string_view text = feed.input().peek(kKiB); !text.empty(); text = feed.input().peek(kKiB)) {
    feed.input().skip(std::min(text.find(end), text.size() - 1) + 1);
    if (text.contains(end)) break;
  }
  ++feed.line;
}

// Excel's own first line, which it may quote.
std::optional<std::string> delimiter_of_sep_line(std::string_view text) {
  std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  if (line.starts_with('"')) line = line.substr(1, line.size() - 2);
  return line.size() == 5 && to_lower(line).starts_with("sep=") ? std::optional(std::string(line.substr(4)))
                                                                : std::nullopt;
}

void check_header(const TextFeed& feed, const SampleRow& header, const DelimitedOptions& options) {
  for (const std::string& name : header.fields) {
    if (name.contains('\0') || !simdutf::validate_utf8(name.data(), name.size())) {
      throw feed.failure(
          fmt::format("the header is not valid {}", options.encoding.empty() ? "UTF-8" : options.encoding),
          "Name the file's encoding with --in-encoding, such as windows-1252 or utf-16le.");
    }
  }
  if (header.has_fault)
    throw feed.failure("a quote in the header is not closed properly", "Mend it, or pass --in-quote none.");
  if (!options.dialect.header && is_number_or_date(header.fields[0])) {
    throw feed.failure(fmt::format("the first row starts with '{}', which looks like data and not a header",
                                   excerpt(header.fields[0])),
                       "Say which it is, with --in-header no or --in-header yes.");
  }
}

void check_title(const TextFeed& feed, const Reading& reading, const DelimitedOptions& options) {
  const Rows& rows = reading.rows;
  bool is_in_doubt = reading.title == Title::perhaps;
  if (reading.first == 0 && rows.size() > 1 && rows[0].width > 1 && !options.dialect.header &&
      !options.skip_lines) {
    // A title padded with delimiters, or headings that span columns above the real names.
    const bool has_gaps = std::any_of(rows[0].fields.begin() + 1, rows[0].fields.end() - 1,
                                      [](const std::string& name) { return name.empty(); });
    const bool names_follow = !has_typed_value(rows[1]) && std::ranges::any_of(rows, has_typed_value);
    is_in_doubt =
        (has_one_cell(rows[0]) && !std::ranges::all_of(rows, has_one_cell)) || (has_gaps && names_follow);
  }
  if (is_in_doubt) {
    throw feed.failure(fmt::format("'{}' could be a title or the header", excerpt(rows[0].fields[0])),
                       "Give the number of lines above the header with --in-skip-lines, which may be 0.");
  }
}

}  // namespace

Layout read_layout(TextFeed& feed, const DelimitedOptions& options, const Note& note) {
  Dialect dialect = Dialect::of(options.format, options.dialect);
  const bool is_saved_by_people = dialect.is_saved_by_people() && !options.is_exact;
  if (is_saved_by_people && !options.dialect.row_terminator) recognise_line_ends(feed, dialect, note);
  const char line_end = dialect.row_terminator == "\r" ? '\r' : '\n';
  for (size_t skipped = 0; skipped < options.skip_lines.value_or(0) && !feed.input().peek(1).empty();
       ++skipped)
    skip_line(feed, line_end);

  bool is_delimiter_known = options.dialect.delimiter || !is_saved_by_people || !dialect.widths.empty();
  if (const auto named =
          is_saved_by_people ? delimiter_of_sep_line(feed.input().peek(16).substr(0, 16)) : std::nullopt) {
    if (!is_delimiter_known) dialect.delimiter = *named;
    is_delimiter_known = true;
    skip_line(feed, line_end);
    note(fmt::format("skipped the line sep={}", visible(*named)));
  }
  const bool may_have_title = is_saved_by_people && dialect.header && !options.skip_lines;
  const Reading reading =
      is_delimiter_known
          ? try_reading(feed, dialect, may_have_title)
          : recognise_delimiter(feed, dialect, may_have_title, dialect.header ? 0 : options.schema.size());
  if (reading.dialect.delimiter != dialect.delimiter)
    note(fmt::format("recognised the delimiter '{}'", visible(reading.dialect.delimiter)));

  Layout layout{.dialect = reading.dialect, .columns = dialect.header ? Schema() : options.schema};
  if (reading.rows.empty()) {
    // Only blank lines: NULLs of one column, unless a header was due.
    if (!dialect.header && layout.columns.empty() && !feed.input().peek(1).empty()) layout.columns.resize(1);
    if (dialect.header) feed.input().skip(feed.input().peek(1).size());
  } else {
    const SampleRow& first = reading.rows[reading.first];
    if (first.width > kMaxColumns) {
      throw feed.failure(fmt::format("the row has {} fields, and the limit is {}", format_count(first.width),
                                     format_count(kMaxColumns)),
                         "Check --in-delimiter and --in-row-terminator.");
    }
    if (layout.columns.empty()) layout.columns = Schema(first.width);
    if (dialect.header) {
      check_header(feed, first, options);
      check_title(feed, reading, options);
      if (reading.first > 0)
        note(fmt::format("skipped {} above the header, starting '{}'",
                         format_count(reading.first, "title row"), excerpt(reading.rows[0].fields[0])));
      for (size_t index = 0; index < first.width; ++index)
        layout.columns[index].name = dialect.widths.empty() ? first.fields[index] : trim(first.fields[index]);
      if (first.width > 1 && first.fields.back().empty())
        note(fmt::format("the header ends in a delimiter, so column {} has no name", first.width));
      if (first.width > 1 && first.fields[1].starts_with(' ') && dialect.widths.empty())
        note("the spaces after delimiters are kept as data");
      feed.input().skip(first.end);
      feed.line += first.lines;
    }
  }
  name_unnamed_columns(layout.columns);
  return layout;
}

}  // namespace tablehaul
