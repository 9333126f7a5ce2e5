#include "db/load/column_types.h"

#include <algorithm>
#include <bit>

#include "table/number_text.h"
#include "table/survey.h"

namespace tablehaul::loading {
namespace {

constexpr uint32_t kUsualLength = 255;

// Lengths double, so that few changes are needed, but stop on the way at the most that SQL Server keeps in a
// row.
uint32_t length_for(size_t needed) {
  for (const uint32_t limit : {4'000U, 8'000U}) {
    if (needed <= limit) return std::min(limit, std::bit_ceil(std::max(static_cast<uint32_t>(needed), 16U)));
  }
  return 0;
}

Storage storage_named(std::string_view source_type) {
  const std::string name = to_lower(source_type.substr(0, source_type.find('(')));
  const bool has_length = source_type.contains('(');
  return {.is_fixed =
              has_length && (name == "char" || name == "nchar" || name == "character" || name == "binary"),
          .is_narrow = name == "char" || name == "varchar"};
}

const Field* default_for(Kind kind, const LoadOptions& options) {
  const auto family = [](Kind of) {
    return of == Kind::float32 ? Kind::float64 : of == Kind::number ? Kind::decimal : of;
  };
  const auto found = std::ranges::find(options.default_types, family(kind),
                                       [&](const Field& given) { return family(given.type.kind); });
  return found == options.default_types.end() ? nullptr : &*found;
}

// For a type whose size its source does not state.
NewColumn sized_by_default(Type type, const Storage& storage, const LoadOptions& options,
                           const Session& session) {
  if (const Field* given = default_for(type.kind, options)) {
    Storage wanted = storage_named(given->source_type);
    wanted.collation = storage.collation;
    return {.type = session.type_for(given->type, wanted), .is_sized_by_us = false};
  }
  if (type.kind >= Kind::binary && session.traits().prefers_sized_strings) type.length = kUsualLength;
  return {.type = session.type_for(type, storage)};
}

std::optional<Type> wider_number(const Type& type, std::string_view value, bool is_guess) {
  if (!split_number(value) || (is_guess && !is_plain_number(value))) return std::nullopt;
  std::optional<Number> number = parse_number(value);
  if (!number) return Type{.kind = Kind::number};
  if (is_guess && number->has_exponent) return std::nullopt;
  if (!is_guess && number->scaled(type.scale)) number = number->cut_to(type.scale);  // only zeros follow
  const std::optional<Int128> whole = number->scale <= 0 ? number->scaled(0) : std::nullopt;
  if (is_integer(type.kind) && whole && *whole == static_cast<int64_t>(*whole)) {
    const Kind needed = *whole == static_cast<int16_t>(*whole)   ? Kind::int16
                        : *whole == static_cast<int32_t>(*whole) ? Kind::int32
                                                                 : Kind::int64;
    return Type{.kind = std::max(needed, type.kind)};
  }
  const int scale = std::max<int>(type.scale, number->scale);
  const int precision = std::max(whole_digits(type), number->digit_count() - number->scale) + scale;
  if (precision > kMaxDecimalDigits) return Type{.kind = Kind::number};
  return Type{.kind = Kind::decimal,
              .precision = static_cast<uint8_t>(precision),
              .scale = static_cast<uint8_t>(scale)};
}

std::optional<Type> wider_moment(const Type& type, std::string_view value, const Fault& fault,
                                 bool is_guess) {
  const std::optional<Moment> moment = parse_moment(value, DateOrder::unknown);
  if (!moment || fault.loss != Loss::time_precision || (is_guess && !moment->is_iso)) return std::nullopt;
  return Type{
      .kind = type.kind == Kind::date ? Kind::timestamp : type.kind,
      .scale = static_cast<uint8_t>(std::clamp<int>(moment->fraction_digits, type.scale, kTickDigits))};
}

}  // namespace

Type guess_from(const Column* values) {
  ColumnSurvey survey;
  if (values != nullptr && is_text(values->type.kind)) survey.add_for_type(*values, /*only_booleans=*/false);
  return survey.type();
}

ColumnType text_type(const LoadOptions& options, const Session& session) {
  return sized_by_default(Type{}, {}, options, session).type;
}

NewColumn choose_type(const Field& field, const Column* values, const TargetColumn* like,
                      bool is_same_product, const LoadOptions& options, const Session& session) {
  Type type = field.type;
  const bool is_declared = field.basis == Basis::declared;
  if (options.is_all_text && type.kind != Kind::string) return sized_by_default(Type{}, {}, options, session);
  const bool is_unsized = type.kind >= Kind::binary && type.kind != Kind::variant && type.length == 0;
  if (like != nullptr && is_same_product && like->type.is_built_in &&
      !(is_unsized && (options.is_all_text || default_for(type.kind, options))))
    return {.type = like->type, .is_sized_by_us = false};

  const bool is_guess = is_untyped(field) || field.basis >= Basis::sampled;
  if (type.kind == Kind::variant) type = is_untyped(field) ? guess_from(values) : Type{};
  // SQL Server has no number without a size.
  if (type.kind == Kind::number && session.type_for(type, {}).type.kind != Kind::number)
    type = {.kind = Kind::decimal, .precision = 18};

  Storage storage = storage_named(field.source_type);
  storage.is_fixed &= type.length > 0;
  storage.is_narrow &= is_declared;  // another database's varchar may hold any character
  const bool is_stated =
      type.kind >= Kind::binary
          ? type.length > 0 || (is_declared && field.source_type.ends_with("(max)"))
          : !is_guess && field.type.kind != Kind::number &&
                (!is_declared || field.source_type.contains('(') || !default_for(type.kind, options));
  NewColumn column = is_stated
                         ? NewColumn{.type = session.type_for(type, storage), .is_sized_by_us = !is_declared}
                         : sized_by_default(type, storage, options, session);
  column.is_guess = is_guess && type.kind != Kind::string;
  return column;
}

std::optional<ColumnType> widen(const ColumnType& type, std::string_view value, const Fault& fault,
                                bool is_guess, const Session& session) {
  const Kind kind = type.type.kind;
  std::optional<Type> wider;
  // Padding would change the values that are there.
  Storage storage{
      .is_fixed = false, .is_narrow = type.storage.is_narrow, .collation = type.storage.collation};
  if (fault.length > 0) {
    wider = Type{.kind = kind, .length = length_for(fault.length)};
  } else if (fault.loss == Loss::characters) {
    wider = type.type;
    storage.is_narrow = false;
  } else if (is_integer(kind) || kind == Kind::decimal) {
    wider = wider_number(type.type, value, is_guess);
  } else if (kind == Kind::date || has_seconds(kind)) {
    wider = wider_moment(type.type, value, fault, is_guess);
  }
  if (!wider || !type.can_widen) return std::nullopt;
  ColumnType result = session.type_for(*wider, storage);
  const bool is_of_the_kind =
      result.type.kind == wider->kind || (is_integer(result.type.kind) && is_integer(wider->kind));
  const bool is_new = result.type != type.type || result.storage.is_narrow != type.storage.is_narrow;
  return is_of_the_kind && is_new ? std::optional(std::move(result)) : std::nullopt;
}

}  // namespace tablehaul::loading
