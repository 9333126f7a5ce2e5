#include "table/convert.h"

#include "support.h"
#include "table/number_text.h"
#include "table/schema_text.h"
#include "table/survey.h"
#include "table/value_text.h"

namespace tablehaul {
namespace {

// The value as we would write it, or "misfit".
std::string converted(const std::string& text, const std::string& type, Spelling spelling = {}) {
  Column typed;
  Column scratch;
  Losses none;
  bool fits = true;
  convert_text(string_column({text}), {.type = parse_sql_type(type).type, .spelling = spelling}, typed, none,
               [&](size_t, Misfit) { fits = false; });
  return fits ? std::string(as_text(typed, scratch).data.view()) : "misfit";
}

std::string inferred(const std::vector<Value>& values) {
  ColumnSurvey survey;
  survey.add_for_type(string_column(values), false);
  return name_of(survey.type());
}

TEST(Convert, TheFastWaysAgreeWithThePlainOnes) {
  Random random(7);
  size_t taken = 0;
  for (int round = 0; round < 100'000; ++round) {
    Buffer text;
    text.append(random.text({"0", "1", "9", "42", "007", "5", "3", ".", "-", "e", "é", "/", ":"}, 9));
    std::memset(text.room(0), '7', Buffer::kPadding);
    const std::optional<ShortNumber> fast = parse_short_number(text.view());
    if (!fast) continue;
    const Number plain = parse_number(text.view()).value_or(Number{.scale = -1});
    ASSERT_TRUE(is_plain_number(text.view()) && plain.scale == fast->scale &&
                plain.scaled(plain.scale) == fast->digits)
        << text.view();
    ++taken;
  }
  EXPECT_GT(taken, 5000U);

  for (int round = 0; round < 50'000; ++round) {
    Buffer text;
    const int64_t ticks =
        kFirstDay * kTicksPerDay + static_cast<int64_t>(random.below(3'652'059 * kTicksPerDay));
    text.set_end(write_timestamp(text.room(kMaxValueText), ticks, 7));
    if (round % 2 == 0) {
      ASSERT_EQ(parse_iso_date(text.data()).value_or(0) * kTicksPerDay +
                    parse_iso_time(text.view().substr(11), 7).value_or(0),
                ticks);
    }
    text.data()[random.below(text.size())] = random.pick(std::string("0123456789:-/; .\xC3"));
    const std::optional<Moment> date = parse_moment(text.view().substr(0, 10), DateOrder::unknown);
    const std::optional<Moment> time = parse_moment(text.view().substr(11), DateOrder::unknown);
    ASSERT_EQ(parse_iso_date(text.data()),
              date && date->is_iso && text.data()[7] == '-' ? date->day : std::nullopt)
        << text.view();
    ASSERT_EQ(parse_iso_time(text.view().substr(11), 7), time && time->is_iso ? time->ticks : std::nullopt)
        << text.view();
  }
}

TEST(Convert, NumbersAsPeopleWriteThem) {
  for (const char* text :
       {"-1234.5", " -1,234.50 ", "(1,234.5)", "1234.5-", "−1 234.5", "-1'234.5", "-1.2345E3"}) {
    EXPECT_EQ(converted(text, "decimal(8,2)", {.decimal_mark = '.'}), "-1234.50") << text;
  }
  EXPECT_EQ(converted("1.234,5", "money", {.decimal_mark = ','}), "1234.5000");
  EXPECT_EQ(converted("+0042.0", "tinyint"), "42");
  for (const char* text : {"1.6", "256", "-1", "1,2", "1e400", "$1", "1 2", "--1", "."}) {
    EXPECT_EQ(converted(text, "tinyint", {.decimal_mark = '.'}), "misfit") << text;
  }
}

TEST(Convert, DatesAsPeopleWriteThem) {
  for (const char* text : {"2024-02-29", "2024/2/29", "20240229", "29.02.2024", "29/2/2024", "29-Feb-2024",
                           "February 29, 2024", "2024-02-29 00:00:00"}) {
    EXPECT_EQ(converted(text, "date", {.date_order = DateOrder::day_first}), "2024-02-29") << text;
  }
  for (const char* text :
       {"2023-02-29", "29/02/24", "0000-01-01", "2024-02-29 00:00:01", "01/02/2024", "13:05"}) {
    EXPECT_EQ(converted(text, "date"), "misfit") << text;
  }
  EXPECT_EQ(converted("2/29/2024 1:05 PM", "datetime", {.date_order = DateOrder::month_first}),
            "2024-02-29 13:05:00.000");
  EXPECT_EQ(converted("2017-12-13 13:19:22.273000000", "datetime"), "2017-12-13 13:19:22.273");
  EXPECT_EQ(converted("2020-01-01T01:30:00 +0530", "datetimeoffset(0)"), "2020-01-01 01:30:00+05:30");
  EXPECT_EQ(converted("2020-01-01 01:30:00+05:30", "datetime2"), "misfit");
}

TEST(Survey, InfersOnlyWhatCostsNoValue) {
  EXPECT_EQ(inferred({"7", std::nullopt, "-9223372036854775808"}), "int64");
  EXPECT_EQ(inferred({"7", "1.60"}), "decimal(18,2)");
  EXPECT_EQ(inferred({"12345678901234567890123"}), "decimal(38,0)");
  EXPECT_EQ(inferred({"0.30000000000000004", "2.15", "1e-07"}), "float64");
  EXPECT_EQ(inferred({"2024-02-29T13:05:09.5", "2024-02-29 13:05:09"}), "timestamp(1)");
  for (const std::string& other :
       std::vector<std::string>{"0042", "+7", "-0", "", " 7", "1E5", "7.", "1,5", "NaN", "2024-02-29", "true",
                                std::string(39, '9')}) {
    EXPECT_EQ(inferred({"7", other}), "string") << other;
  }
  EXPECT_EQ(inferred({"2020-01-01 01:30:00+05:30"}), "string");
  EXPECT_EQ(inferred({"1e-07", "0.12345678901234567891"}), "string");
}

TEST(SchemaText, ReadsScriptedTablesAndBareLists) {
  const auto summary = [](std::string_view text) {
    std::string all;
    for (const Field& field : parse_schema(text))
      all += field.name + ":" + name_of(field.type) + (field.nullable ? " " : "! ");
    return all;
  };
  EXPECT_EQ(summary("SET ANSI_NULLS ON\nGO\nCREATE TABLE [dbo].[t]( -- (a, b)\n [unit ]]cost] [decimal](10, "
                    "2) NOT NULL DEFAULT (0),\n"
                    " key nvarchar(max), /* x, */ at timestamp(3) with time zone,\n CONSTRAINT pk PRIMARY "
                    "KEY (a, b)) ON [PRIMARY]"),
            "unit ]cost:decimal(10,2)! key:string at:timestamp_offset(3) ");
  EXPECT_EQ(summary("id int\r\nname character varying(5)\r\n"), "id:int32 name:string(5) ");
  EXPECT_EQ(summary("a, \"b c\" double precision,"), "a:string b c:float64 ");
  for (const char* wrong : {"", "a nonsense", "[a int", "a decimal(2,5)"})
    EXPECT_EQ(cause_of([&] { parse_schema(wrong); }), Cause::usage) << wrong;
}

}  // namespace
}  // namespace tablehaul
