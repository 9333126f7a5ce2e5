#include "warehouse/redshift/value_fitter.h"

#include <fmt/format.h>
#include <simdutf.h>

#include <algorithm>

#include "base/quantity.h"
#include "table/column_text.h"
#include "table/convert.h"
#include "table/values.h"
#include "warehouse/redshift/column_types.h"

namespace tablehaul::redshift {
namespace {

// What all lanes share.
struct Fit {
  const Schema& source;
  std::vector<Fitting> columns;
  const Dialect& dialect;
  bool can_change;
  Losses& losses;
};

// Whether the values need no conversion, but for those of times.
bool is_stored_alike(const Type& from, const Type& to) {
  if (is_text(to.kind)) return is_text(from.kind);
  if (is_integer(to.kind)) return from.kind <= to.kind;
  return from.kind == to.kind &&
         (to.kind != Kind::decimal || (from.scale == to.scale && from.precision <= to.precision));
}

class FittingEncoder final : public Encoder {
 public:
  FittingEncoder(const Fit& fit, std::unique_ptr<Encoder> next) : fit_(fit), next_(std::move(next)) {
    fitted_.columns.resize(fit.columns.size());
    is_changed_.resize(fit.columns.size());
  }

  bool add(const Batch& batch, std::vector<RowProblem>& problems) override {
    for (size_t index = 0; index < fit_.columns.size(); ++index) {
      const Place place{
          .column = fit_.source[index].name, .first_row = batch.first_row, .losses = &fit_.losses};
      is_changed_[index] = &fit(batch.columns[index], index, place) == &fitted_.columns[index];
    }
    if (!std::ranges::contains(is_changed_, true)) return next_->add(batch, problems);
    for (size_t index = 0; index < fit_.columns.size(); ++index) {
      if (!is_changed_[index]) copy_column(batch.columns[index], fitted_.columns[index]);
    }
    fitted_.first_row = batch.first_row;
    fitted_.rows = batch.rows;
    return next_->add(fitted_, problems);
  }

  void seal() override { next_->seal(); }
  void write() override { next_->write(); }

 private:
  const Column& fit(const Column& given, size_t index, const Place& place) {
    const Fitting& fitting = fit_.columns[index];
    Column& out = fitted_.columns[index];
    const Column* column = &convert(given, fit_.source[index], fitting.field.type, place, out);
    if (column->type.kind == Kind::timestamp_offset)
      column = &fit_times<OffsetTimestamp>(*column, fitting.field.type, place, out);
    if (column->type.kind == Kind::timestamp || column->type.kind == Kind::time)
      column = &fit_times<int64_t>(*column, fitting.field.type, place, out);
    if (has_fixed_width(column->type.kind) || !needs_a_look(*column, fitting)) return *column;
    mend(*column, fitting, place, scratch_);
    std::swap(scratch_, out);
    return out;
  }

  const Column& convert(const Column& column, const Field& source, const Type& type, const Place& place,
                        Column& out) {
    if (is_stored_alike(column.type, type)) {
      if (column.type.kind == type.kind || !has_fixed_width(type.kind) || fit_.dialect.is_delimited())
        return column;
      copy_column(column, out);
      out.type = type;
      return out;
    }
    if (is_text(type.kind)) return as_text(column, out);
    const bool is_ours = source.type.kind != Kind::string;
    const Column& text = as_text(column, scratch_);
    convert_text(
        text,
        {.type = type,
         .spelled = is_ours && type.kind == source.type.kind ? Spelled::as_we_write : Spelled::freely,
         .spelling = is_ours ? Spelling{.decimal_mark = '.'} : source.spelling,
         .refuses_rounding = true},
        out, fit_.losses, [&](size_t row, Misfit misfit) {
          const std::optional<Loss> loss = loss_of(misfit);
          place.refuse(
              row,
              describe_misfit(text.bytes_at(row), name_of(type), misfit) + ", so Redshift could not load it",
              is_ambiguous(misfit) ? remedy_for_misfit(place.column, misfit)
              : loss               ? fmt::format("Give the column another type, or pass --allow-loss {}.",
                                                 kLossNames.at(static_cast<size_t>(*loss)))
                                   : "Mend the value, or make the column text.");
        });
    return out;
  }

  template <class Time>
  static const Column& fit_times(const Column& column, const Type& type, const Place& place, Column& out) {
    constexpr bool kHasOffset = std::is_same_v<Time, OffsetTimestamp>;
    if (!kHasOffset && column.type.scale <= type.scale) return column;
    if (&column != &out) copy_column(column, out);
    out.type = type;
    const int64_t unit = kPowersOfTen.at(static_cast<size_t>(kTickDigits - type.scale));
    for (size_t row = 0; row < out.rows; ++row) {
      int64_t& ticks = *reinterpret_cast<int64_t*>(out.data.as<Time>() + row);
      if constexpr (kHasOffset) {
        if (std::exchange(out.data.as<Time>()[row].offset_minutes, 0) != 0)
          place.lose(Loss::time_offset, row, "the time has an offset, and Redshift keeps only the instant",
                     "Make the column text", "write it in UTC");
      }
      if (ticks % unit == 0) continue;
      place.lose(Loss::time_precision, row,
                 "the time has a seventh fraction digit, and Redshift keeps microseconds",
                 "Make the column text", "cut it");
      ticks -= (ticks % unit + unit) % unit;
    }
    return out;
  }

  // Empty binary would be an empty field, which is NULL in any column but text.
  std::optional<std::string_view> null_lookalike(const Column& column) const {
    if (!fit_.dialect.is_delimited()) return std::nullopt;
    return column.type.kind == Kind::binary ? std::string_view() : fit_.dialect.null;
  }

  bool needs_a_look(const Column& column, const Fitting& fitting) const {
    const std::optional<std::string_view> marker = null_lookalike(column);
    const std::string_view bytes = column.data.view();
    const size_t* offsets = column.offsets.as<size_t>();
    size_t most = 0;
    size_t as_long_as_marker = 0;
    for (size_t row = 0, size = marker ? marker->size() : SIZE_MAX; row < column.rows; ++row) {
      most = std::max(most, offsets[row + 1] - offsets[row]);
      as_long_as_marker += offsets[row + 1] - offsets[row] == size ? 1 : 0;
    }
    const bool has_marker = marker && (marker->empty() ? as_long_as_marker > column.null_count
                                                       : as_long_as_marker > 0 && bytes.contains(*marker));
    return has_marker || most > fitting.most_bytes ||
           (fitting.is_ascii && !simdutf::validate_ascii(bytes.data(), bytes.size())) ||
           (column.type.kind != Kind::binary && bytes.contains('\0'));
  }

  void lose(Loss loss, const Place& place, size_t row, const std::string& problem, std::string_view remedy,
            std::string_view effect) const {
    if (fit_.can_change) return place.lose(loss, row, problem, remedy, effect);
    place.refuse(row, problem, "Write the files again, with tablehaul copy --for redshift.");
  }

  void mend(const Column& column, const Fitting& fitting, const Place& place, Column& out) const {
    const bool is_binary = column.type.kind == Kind::binary;
    const std::optional<std::string_view> marker = null_lookalike(column);
    out.reset(column.type, column.rows);
    size_t* offsets = out.begin_offsets();
    std::string without_nul;
    for (size_t row = 0; row < column.rows; offsets[++row] = out.data.size()) {
      std::string_view value = column.bytes_at(row);
      if (column.is_null(row)) {
        out.set_null(row);
        continue;
      }
      if (!is_binary && value.contains('\0')) {
        lose(Loss::nul, place, row, "the text holds a NUL, where Redshift may end the row",
             "Mend it in a --query", "remove it");
        std::erase(without_nul = value, '\0');
        value = without_nul;
      }
      if (fitting.is_ascii && !simdutf::validate_ascii(value.data(), value.size()))
        place.refuse(row, "the text is not ASCII, which is all that Redshift's CHAR holds",
                     "Make the column VARCHAR.");
      if (size_t size = fitting.most_bytes; value.size() > size) {
        lose(Loss::truncate, place, row,
             fmt::format("the value has {}, and its column in Redshift holds {}",
                         format_count(value.size(), "byte"), format_count(size)),
             "Split it in a --query, or leave the column out", "cut it");
        while (!is_binary && size > 0 && continues_character(value[size])) --size;
        value = value.substr(0, size);
      }
      if (value == marker && value.empty()) {
        place.lose(
            Loss::empty_vs_null, row, "the value is empty, which Redshift would load as NULL",
            is_binary ? "Write Parquet" : "Write the files --for redshift, with its usual marker for NULL",
            "let it");
        out.set_null(row);
      } else if (value == marker) {
        place.refuse(
            row,
            fmt::format("the text is {}, which Redshift would load as NULL even if it is escaped", value),
            "Choose another marker with --out-null, or write Parquet.");
      }
      out.data.append(value);
    }
  }

  const Fit& fit_;
  std::unique_ptr<Encoder> next_;
  Batch fitted_;
  std::vector<bool> is_changed_;
  Column scratch_;
};

class FittingWriter final : public Writer {
 public:
  FittingWriter(Fit fit, const MakeWriter& make_writer) : fit_(std::move(fit)) {
    for (const Fitting& column : fit_.columns) schema_.push_back(column.field);
    next_ = make_writer(schema_);
  }

  std::unique_ptr<Encoder> make_encoder() override {
    return std::make_unique<FittingEncoder>(fit_, next_->make_encoder());
  }
  void finish() override { next_->finish(); }

 private:
  Fit fit_;
  Schema schema_;
  std::unique_ptr<Writer> next_;
};

}  // namespace

Fitting usual_fitting(const Field& field, const Dialect& dialect) {
  Fitting fitting{.field = field,
                  .most_bytes = field.type.kind == Kind::binary ? kLongestVarbyte : kLongestVarchar};
  fitting.field.type = type_to_write(field.type, dialect);
  return fitting;
}

std::unique_ptr<Writer> make_value_fitter(const MakeWriter& make_writer, const Schema& source,
                                          std::vector<Fitting> columns, const Dialect& dialect,
                                          bool can_change, Losses& losses) {
  return std::make_unique<FittingWriter>(Fit{.source = source,
                                             .columns = std::move(columns),
                                             .dialect = dialect,
                                             .can_change = can_change,
                                             .losses = losses},
                                         make_writer);
}

}  // namespace tablehaul::redshift
