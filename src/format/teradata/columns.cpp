#include "format/teradata/columns.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/quantity.h"
#include "bytes/text_decoder.h"
#include "table/schema_text.h"
#include "table/values.h"

namespace tablehaul::teradata {
namespace {

using Form = StoredColumn::Form;

constexpr uint8_t kUsualDigits = 6;

// One column's definition.
class Definition {
 public:
  Definition(const ColumnDefinition& column, const Session& session)
      : tokens_(column.tokens),
        session_(session),
        name_(column.field.source_type.substr(0, column.field.source_type.find('('))),
        column_{.field = column.field} {
    if (tokens_.empty()) refuse("has no type");
    column_.field.nullable = !has_words(tokens_, {"not", "null"});
    is_wide_ = session.encoding.starts_with("utf-16");
  }

  StoredColumn stored() && {
    Type& type = column_.field.type;
    if (name_ == "byteint" || is_integer(type.kind))
      return fixed(Form::integer, name_ == "byteint"         ? 1
                                  : type.kind == Kind::int64 ? 8
                                  : type.kind == Kind::int32 ? 4
                                                             : 2);
    if (type.kind == Kind::float32 || type.kind == Kind::float64) {
      type = {.kind = Kind::float64};
      return fixed(Form::floating, sizeof(double));
    }
    if (name_ == "number") return counted(Form::number, 1, 19);
    if (type.kind == Kind::number) type = {.kind = Kind::decimal, .precision = 5};
    if (type.kind == Kind::decimal && !name_.ends_with("money"))
      return fixed(Form::decimal, type.precision <= 2    ? 1
                                  : type.precision <= 4  ? 2
                                  : type.precision <= 9  ? 4
                                  : type.precision <= 18 ? 8
                                                         : 16);
    if (type.kind == Kind::date)
      return session_.has_ansi_dates ? spelled(Form::spelled, 10) : fixed(Form::date, 4);
    if (name_ == "time" || name_ == "timestamp") return time();
    if (name_ == "interval") return interval();
    if (name_ == "period") return period();
    if (name_ == "blob" || name_ == "clob" || name_ == "json" || name_ == "xml") {
      type.length = 0;
      column_.is_large = true;
      return counted(name_ == "blob" ? Form::bytes : Form::characters, 8, UINT32_MAX);
    }
    if (name_ == "byte") return fixed(Form::bytes, type.length = std::max(type.length, 1U));
    if (name_ == "varbyte") return counted(Form::bytes, 2, type.length);
    return characters();
  }

 private:
  [[noreturn]] void refuse(std::string_view problem) const {
    throw Error(Cause::usage, fmt::format("the schema's column \"{}\" {}", column_.field.name, problem),
                "Give --schema the output of SHOW TABLE. CAST any other type to VARCHAR in the export.");
  }

  StoredColumn fixed(Form form, uint32_t size) {
    column_.form = form;
    column_.size = size;
    return column_;
  }

  StoredColumn counted(Form form, uint8_t prefix, uint32_t most) {
    column_.prefix = prefix;
    return fixed(form, most);
  }

  StoredColumn spelled(Form form, uint32_t characters) {
    return fixed(form, characters * (is_wide_ ? 2 : 1));
  }

  bool has_zone() const { return has_words(tokens_, {"with", "time", "zone"}); }

  // The numbers in the parentheses after `word`.
  std::vector<uint32_t> sizes_after(std::string_view word) const {
    std::vector<uint32_t> sizes;
    auto token = std::ranges::find_if(tokens_, [&](const SqlToken& found) { return found.is(word); });
    if (tokens_.end() - token < 2 || !token[1].is("(")) return sizes;
    for (++token; token != tokens_.end() && !token->is(")"); ++token) {
      if (const std::optional<uint64_t> size = parse_unsigned(token->text))
        sizes.push_back(static_cast<uint32_t>(std::min<uint64_t>(*size, kUsualDigits)));
    }
    return sizes;
  }

  uint8_t digits_after(std::string_view word) const {
    return sizes_after(word).empty() ? kUsualDigits : static_cast<uint8_t>(sizes_after(word).front());
  }
  static uint32_t fraction(uint32_t digits) { return digits == 0 ? 0 : digits + 1; }

  StoredColumn time() {
    const uint8_t digits = digits_after(name_);
    const uint32_t characters = (name_ == "time" ? 8 : 19) + fraction(digits) + (has_zone() ? 6 : 0);
    Type& type = column_.field.type;
    // No other database has a time with an offset.
    type =
        name_ == "time" && has_zone() ? Type{.length = characters} : Type{.kind = type.kind, .scale = digits};
    return spelled(Form::spelled, characters);
  }

  // A sign, the first field, a separator and two digits for each other, and the fraction.
  StoredColumn interval() {
    static constexpr std::array<std::string_view, 6> kUnits{"year", "month",  "day",
                                                            "hour", "minute", "second"};
    const auto unit_at = [&](auto token) {
      const auto* unit =
          token < tokens_.end() ? std::ranges::find(kUnits, to_lower(token->text)) : kUnits.end();
      if (unit == kUnits.end()) refuse("is an interval of no known unit");
      return static_cast<uint32_t>(unit - kUnits.begin());
    };
    const uint32_t first = unit_at(tokens_.begin() + 1);
    const auto to = std::ranges::find_if(tokens_.first(std::min<size_t>(tokens_.size(), 6)),
                                         [](const SqlToken& token) { return token.is("to"); });
    const uint32_t last =
        to - tokens_.begin() < std::min<ptrdiff_t>(std::ssize(tokens_), 6) ? unit_at(to + 1) : first;
    const std::vector<uint32_t> sizes = sizes_after(kUnits.at(first));
    const uint32_t digits = last != 5          ? 0
                            : first != 5       ? digits_after("second")
                            : sizes.size() > 1 ? sizes[1]
                                               : kUsualDigits;
    column_.field.type = {.length = 1 + (sizes.empty() ? 2 : sizes[0]) + 3 * (std::max(last, first) - first) +
                                    fraction(digits)};
    return spelled(Form::interval, column_.field.type.length);
  }

  StoredColumn period() {
    if (has_zone()) refuse("is a period with a time zone, whose bytes are not documented");
    column_.bounds = has_words(tokens_, {"(", "date"})   ? Kind::date
                     : has_words(tokens_, {"(", "time"}) ? Kind::time
                                                         : Kind::timestamp;
    column_.digits = digits_after(column_.bounds == Kind::time ? "time" : "timestamp");
    column_.field.type = {.length = 60};
    return counted(Form::period, 2,
                   column_.bounds == Kind::date   ? 8
                   : column_.bounds == Kind::time ? 12
                                                  : 20);
  }

  StoredColumn characters() {
    const bool is_fixed = name_ == "char" || name_ == "character" || name_ == "graphic";
    if (!is_fixed && name_ != "varchar" && name_ != "character varying" && name_ != "vargraphic" &&
        !name_.starts_with("long"))
      refuse("has a type that Teradata does not");
    Type& type = column_.field.type;
    if (type.length > 64'000) refuse("is longer than Teradata allows");
    if (!is_fixed) return counted(Form::characters, 2, UINT16_MAX);
    // The server's default export widths.
    const bool is_unicode = has_words(tokens_, {"set", "unicode"}) ||
                            has_words(tokens_, {"set", "graphic"}) || name_ == "graphic";
    const auto form = EncodingTraits::of(is_wide_ ? "utf-16le" : session_.encoding).form;
    const uint32_t width = is_wide_                                                 ? 2
                           : form == EncodingTraits::Form::utf8                     ? (is_unicode ? 3 : 2)
                           : form == EncodingTraits::Form::multi_byte && is_unicode ? 2
                                                                                    : 1;
    type.length = std::max(type.length, 1U);
    return fixed(Form::characters, width * type.length);
  }

  std::span<const SqlToken> tokens_;
  const Session& session_;
  std::string name_;
  StoredColumn column_;
  bool is_wide_ = false;
};

}  // namespace

std::vector<StoredColumn> parse_columns(std::string_view schema, const Session& session) {
  std::vector<StoredColumn> columns;
  for (const ColumnDefinition& column : parse_definitions(schema))
    columns.push_back(Definition(column, session).stored());
  return columns;
}

}  // namespace tablehaul::teradata
