#include "format/delimited/delimited_file.h"
#include "format/delimited/delimited_formatter.h"
#include "format/delimited/row_splitter.h"
#include "plain_reader.h"

namespace tablehaul {
namespace {

std::optional<Dialect> random_dialect(Random& random) {
  const auto maybe = [&](const std::vector<std::string>& choices) {
    return random.below(2) == 0 ? std::optional(random.pick(choices)) : std::nullopt;
  };
  const std::vector<std::string> formats{"csv", "tsv", "escaped", "postgres", "netezza"};
  try {
    return Dialect::of(random.pick(formats), {.delimiter = maybe({"|", "||", "|~|", "¦", "N", " ", "~\n"}),
                                              .row_terminator = maybe({"\r\n", "~", "|\n", "~~", "\r", "~|"}),
                                              .quote = maybe({"", "'", "\""}),
                                              .escape = maybe({"", "\\", "^"}),
                                              .null = maybe({"", "N", "\\N", "NULL", "a\\|", "^"}),
                                              .header = false});
  } catch (const Error&) {
    return std::nullopt;
  }
}

// With the real reader, in chunks of about `chunk_size`.
std::vector<std::vector<Value>> read_back(const Dialect& dialect, const Schema& schema, std::string_view text,
                                          size_t chunk_size) {
  const DelimitedOptions options{.format = dialect.format,
                                 .dialect = dialect.as_options(),
                                 .schema = schema,
                                 .encoding = "utf-8",
                                 .is_exact = true};
  const auto file =
      open_delimited(TextFeed(std::make_unique<BytesInput>(text), kGiB), options, [](const std::string&) {});
  return read_all(*file, chunk_size);
}

TEST(Delimited, RowsAreTheSameWhereverTheTextIsCut) {
  const Dialect dialect = Dialect::of("csv", {.delimiter = "|~", .row_terminator = "~|\n"});
  Buffer text;
  text.append("\"a\"\"|~\"|~5\" nail~|\r\n|~\"\"~|\n\"~|\n\"|~last");
  const auto split_in_two_steps = [&](size_t cut) {
    std::vector<std::string> fields;
    RowSplitter splitter(dialect);
    std::array<Cell, 3> cells{};
    size_t start = 0;
    for (const size_t size : {cut, text.size()}) {
      splitter.set_text(text.view().substr(0, size), size == text.size(), start);
      while (start < size) {
        const RowSplitter::Row row = splitter.split(cells.data(), 2);
        if (row.ending == RowSplitter::Ending::needs_more) break;
        for (const Cell cell : std::span(cells).first(2))
          fields.emplace_back(text.data() + cell.offset, cell.size & RowSplitter::kSizeMask);
        start = row.end;
      }
    }
    return fields;
  };
  for (size_t cut = 0; cut < text.size(); ++cut) {
    EXPECT_THAT(split_in_two_steps(cut), testing::ElementsAre("a\"\"|~", "5\" nail", "", "", "~|\n", "last"))
        << cut;
  }
}

TEST(Delimited, AnyTextInAnyDialectReadsBackOrIsRefused) {
  const std::vector<std::string> pieces{"a",
                                        "N",
                                        "NULL",
                                        "\\",
                                        "\"",
                                        "'",
                                        "^",
                                        ",",
                                        "|",
                                        "~",
                                        "\t",
                                        "\n",
                                        "\r",
                                        " ",
                                        "¦",
                                        "©",
                                        std::string(70, 'x')};
  Random random(4);
  size_t written = 0;
  for (int round = 0; round < 6000; ++round) {
    const std::optional<Dialect> dialect = random_dialect(random);
    if (!dialect) continue;
    const Schema schema(1 + random.below(3));
    Batch batch{.first_row = 0, .rows = 1 + random.below(round % 10 == 0 ? 100 : 3), .columns = {}};
    std::vector<std::vector<Value>> rows(batch.rows);
    while (batch.columns.size() < schema.size()) {
      std::vector<Value> values;
      values.reserve(rows.size());
      for (std::vector<Value>& row : rows) {
        values.push_back(
            row.emplace_back(random.below(5) == 0 ? std::nullopt : Value(random.text(pieces, 3))));
      }
      batch.columns.push_back(string_column(values));
    }
    Losses none;
    Buffer text;
    std::vector<size_t> row_ends;
    if (cause_of([&] { make_delimited_formatter(*dialect, schema, none)->append(batch, text, row_ends); })) {
      // With quotes, or with escapes and the usual marker, every value has a spelling.
      ASSERT_FALSE(dialect->quote || (dialect->escape == '\\' && dialect->null == "\\N")) << round;
      continue;
    }
    ASSERT_EQ(PlainReader(*dialect, text.view()).rows(), rows) << round << ": " << text.view();
    ASSERT_EQ(read_back(*dialect, schema, text.view(), 1 + random.below(300)), rows)
        << round << ": " << text.view();
    ASSERT_EQ(row_ends.back(), text.size());
    ++written;
  }
  EXPECT_GT(written, 2000U);
}

TEST(Delimited, NumbersAreQuotedWhenTheDialectWouldMisreadThem) {
  const auto write = [](const DialectOptions& options) {
    Batch batch{.first_row = 0, .rows = 1, .columns = std::vector<Column>(1)};
    batch.columns[0].reset({.kind = Kind::int64}, 1);
    *batch.columns[0].data.reset<int64_t>(1) = -1;
    Losses none;
    Buffer text;
    std::vector<size_t> row_ends;
    make_delimited_formatter(Dialect::of("csv", options), Schema(1), none)->append(batch, text, row_ends);
    return std::string(text.view());
  };
  EXPECT_EQ(write({}), "-1\n");
  EXPECT_EQ(write({.delimiter = "-"}), "\"-1\"\n");
  EXPECT_EQ(write({.null = "-1"}), "\"-1\"\n");
}

}  // namespace
}  // namespace tablehaul
