#include "db/load/column_fitter.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "db/load/column_types.h"
#include "table/column_text.h"

namespace tablehaul::loading {
namespace {

// Whether every value of `from` is one of `to`, and stored alike.
bool holds(const Type& to, const Type& from) {
  if (to.kind <= Kind::int64) return from.kind <= to.kind;
  if (to.kind == Kind::decimal)
    return from.kind == to.kind && from.scale == to.scale && from.precision <= to.precision;
  return to.kind == Kind::variant || (from.kind == to.kind && from.scale <= to.scale);
}

// Puts infinity or NaN in a row that conversion has made NULL.
bool store_special(std::string_view text, size_t row, Column& typed) {
  const Kind kind = typed.type.kind;
  const int sign = text == "infinity" ? 1 : text == "-infinity" ? -1 : 0;
  if (kind == Kind::decimal && text == "NaN") {
    typed.data.as<Int128>()[row] = kDecimalNaN;
  } else if (sign != 0 && kind == Kind::date) {
    typed.data.as<int32_t>()[row] = sign * kEndOfTime<int32_t>;
  } else if (sign != 0 && (kind == Kind::timestamp || kind == Kind::timestamp_offset)) {
    typed.data.as<int64_t>()[kind == Kind::timestamp ? row : 2 * row] = sign * kEndOfTime<int64_t>;
  } else {
    return false;
  }
  typed.clear_null(row);
  return true;
}

// Beside lists and maps, "123" is a JSON string, and not the text of a number.
const Column& quote_json_strings(const Column& values, Column& quoted) {
  if (values.marks.empty() || !is_text(values.type.kind)) return values;
  quoted.reset(values.type, values.rows);
  quoted.marks.append(values.marks.view());
  size_t* offsets = quoted.begin_offsets();
  for (size_t row = 0; row < values.rows; offsets[++row] = quoted.data.size()) {
    if (values.is_null(row)) {
      quoted.set_null(row);
    } else if (values.has_mark(row, Mark::string)) {
      quoted.data.append(nlohmann::json(values.bytes_at(row)).dump());
    } else {
      quoted.data.append(values.bytes_at(row));
    }
  }
  return quoted;
}

std::string_view effect_of(const Fault& fault) {
  switch (fault.loss.value_or(Loss::truncate)) {
    case Loss::time_offset:
      return fault.misfit == Misfit::no_offset ? "take it as UTC" : "keep the instant in UTC";
    case Loss::characters: return "write ? in their place";
    case Loss::nul: return "drop it";
    case Loss::time_precision: return "store it less precisely";
    default: return "cut it";
  }
}

}  // namespace

const Column& ColumnFitter::convert(const Column& values, const Slot& slot, Faults& faults) {
  const Type& type = slot.column.type.type;
  if (holds(type, values.type) && type.kind != Kind::number) return values;
  const Column& text = as_text(values, text_);
  if (type.kind == Kind::string) return text;
  Conversion conversion = slot.conversion;
  if (&text != &values)
    conversion = {.type = type, .spelled = Spelled::as_we_write, .refuses_rounding = true};
  std::vector<std::pair<size_t, Misfit>> misfits;
  convert_text(text, conversion, typed_, faults.losses(),
               [&](size_t row, Misfit misfit) { misfits.emplace_back(row, misfit); });
  const bool takes_specials = session_.traits().has_infinity && !slot.is_guess;
  for (const auto& [row, misfit] : misfits) {
    if (!takes_specials || !store_special(text.bytes_at(row), row, typed_)) faults.misfit(row, misfit);
  }
  return typed_;
}

std::vector<Fault> ColumnFitter::encode(const Column& values, const Slot& slot, Wire& wire, Losses& losses) {
  Faults faults(values, slot.column.type.declaration, losses);
  const Column& typed = convert(values, slot, faults);
  session_.encode(slot.column.type, typed, wire, faults);
  // A blank may have become NULL too, so look at what is sent. NULL in a key matches nothing, so a second
  // run would add the row again.
  const bool leaves_nulls_to_default = !options_.keeps_nulls && slot.column.has_default;
  if (typed.null_count > 0 && (slot.is_key || (!slot.column.nullable && !leaves_nulls_to_default))) {
    const bool absent_will_do = !slot.is_key && (slot.column.has_default || options_.mode == Mode::upsert);
    for (size_t row = 0; row < typed.rows; ++row) {
      const bool is_absent = values.has_mark(row, Mark::absent);
      if (!typed.is_null(row) || (is_absent && absent_will_do)) continue;
      faults.list.push_back({.row = row,
                             .problem = fmt::format("the {}, but the column {}",
                                                    is_absent ? "record lacks this field" : "value is NULL",
                                                    slot.is_key ? "is part of the key" : "is NOT NULL")});
    }
  }
  // Keep each row's first.
  std::ranges::stable_sort(faults.list, {}, &Fault::row);
  const auto repeats = std::ranges::unique(faults.list, {}, &Fault::row);
  faults.list.erase(repeats.begin(), repeats.end());
  return std::move(faults.list);
}

bool ColumnFitter::find_wider(const Column& values, const Slot& slot, const std::vector<Fault>& faults,
                              Outcome& outcome) {
  for (const Fault& fault : faults) {
    if (values.is_null(fault.row)) continue;
    std::optional<ColumnType> wider =
        widen(slot.column.type, text_at(values, fault.row), fault, slot.is_guess, session_);
    // "7" in quotes is no number, however wide the column.
    if (slot.is_guess &&
        (!wider || (is_number(wider->type.kind) && values.has_mark(fault.row, Mark::string)))) {
      outcome.doubt = problem_of(values, slot, fault);
      outcome.is_guess_wrong = true;
      return true;
    }
    if (wider && slot.may_widen) outcome.wider.emplace_back(fault.row, *std::move(wider));
  }
  return !outcome.wider.empty();
}

std::optional<std::string> ColumnFitter::substitute_for(const Slot& slot) const {
  const Substitutes& all = options_.rules.substitutes;
  // A type's substitute in a key would overwrite some other row.
  return (slot.is_key ? Substitutes{.by_column = all.by_column} : all)
      .find(slot.column.name, slot.column.type.type.kind, slot.conversion.spelling);
}

ColumnFitter::Outcome ColumnFitter::fit(const Column& given, const Slot& slot, Wire& wire, Losses& losses) {
  Outcome outcome;
  const size_t start = wire.count();
  const Substitutes& substitutes = options_.rules.substitutes;
  const std::optional<std::string> substitute = substitute_for(slot);
  const Column* values =
      substitutes.for_absent ? &substitute_absent(given, substitute, filled_, losses) : &given;
  const bool is_json = slot.column.type.name == "json" || slot.column.type.name == "jsonb";
  if (is_json && options_.rules.keeps_nested == true) values = &quote_json_strings(*values, quoted_);

  // First with no loss allowed, since a wider column is better than any.
  Losses none;
  std::vector<Fault> faults = encode(*values, slot, wire, slot.may_widen || slot.is_guess ? none : losses);
  if (!faults.empty() && (slot.may_widen || slot.is_guess)) {
    if (find_wider(*values, slot, faults, outcome)) return outcome;
    wire.keep(start);
    faults = encode(*values, slot, wire, losses);
  }
  if (const auto ambiguous = std::ranges::find_if(faults, is_ambiguous, &Fault::misfit);
      ambiguous != faults.end()) {
    outcome.doubt = problem_of(*values, slot, *ambiguous);
    return outcome;
  }
  if (!faults.empty() && substitute && substitutes.for_invalid) {
    std::vector<size_t> rows;
    for (const Fault& fault : faults) rows.push_back(fault.row);
    losses.add(Ruling::substituted_invalid, rows.size());
    replace_values(as_text(*values, text_), rows, substitute, mended_);
    values = &mended_;
    wire.keep(start);
    none.allow_as(losses);  // they are counted already
    faults = encode(*values, slot, wire, none);
  }
  for (const Fault& fault : faults) outcome.problems.push_back(problem_of(*values, slot, fault));
  check_nulls(*values, slot, outcome, losses);
  // A substitute is for a new row. One that is updated keeps what its record does not mention.
  if (substitute && options_.mode == Mode::upsert && !slot.is_key && outcome.absent.empty())
    outcome.absent = given.absent_rows();
  return outcome;
}

void ColumnFitter::check_nulls(const Column& values, const Slot& slot, Outcome& outcome,
                               Losses& losses) const {
  outcome.absent = values.absent_rows();
  if (options_.rules.rejects_absent && !slot.column.is_identity) {
    for (const size_t row : outcome.absent)
      outcome.problems.push_back(absent_field_problem(row, slot.column.name));
  } else {
    losses.add(Ruling::absent, outcome.absent.size());
  }
  if (options_.keeps_nulls || !slot.column.has_default || values.null_count == outcome.absent.size()) return;
  outcome.absent.clear();
  for (size_t row = 0; row < values.rows; ++row) {
    if (values.is_null(row)) outcome.absent.push_back(row);
  }
}

RowProblem ColumnFitter::problem_of(const Column& values, const Slot& slot, const Fault& fault) {
  RowProblem problem{.row = fault.row, .column = slot.column.name, .reason = fault.problem};
  if (is_ambiguous(fault.misfit) || slot.is_guess) {
    problem.remedy = remedy_for_misfit(slot.column.name, fault.misfit);
  } else if (values.is_null(fault.row)) {
    problem.remedy = slot.column.has_default && !slot.is_key
                         ? "Pass --keep-nulls no to give it the column's default, or give it a --substitute."
                         : "Mend the record, or give the column a --substitute.";
  } else {
    const bool could_widen = !slot.may_widen && !options_.drifts &&
                             widen(slot.column.type, text_at(values, fault.row), fault, false, session_);
    problem.remedy = could_widen ? "Pass --drift to widen the column" : "Mend the value or change the column";
    problem.remedy += fault.loss
                          ? fmt::format(", or pass --allow-loss {} to {}.",
                                        kLossNames.at(static_cast<size_t>(*fault.loss)), effect_of(fault))
                          : ".";
    if (slot.is_frozen) problem.reason += ", and an external table's columns cannot change";
  }
  return problem;
}

}  // namespace tablehaul::loading
