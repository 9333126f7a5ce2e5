#include "warehouse/value_check.h"

#include <fmt/format.h>
#include <simdutf.h>

#include <cmath>

#include "base/quantity.h"
#include "bytes/simd.h"
#include "table/column_text.h"
#include "table/survey.h"

namespace tablehaul::warehouse {
namespace {

// No value of a fixed width takes more, even as text in UTF-16.
constexpr uint64_t kFixedSize = 84;

// What all lanes share.
struct Checked {
  Target target;
  const Schema& schema;
  const Dialect& dialect;
  Losses& losses;
  TableProfile profile;
  std::vector<ColumnSurvey> surveys;

  // Parquet's text is declared to be text, but a text file's may be loaded as any type.
  bool is_surveyed(const Field& field) const {
    return dialect.is_delimited() && is_text(field.type.kind) &&
           (field.basis >= Basis::sampled || field.type.kind != Kind::string);
  }
};

size_t units_in(std::string_view text) { return simdutf::utf16_length_from_utf8(text.data(), text.size()); }

class CheckingEncoder final : public Encoder {
 public:
  CheckingEncoder(Checked& shared, std::unique_ptr<Encoder> next)
      : shared_(shared),
        next_(std::move(next)),
        product_(product_of(shared.target)),
        limits_(limits_of(shared.target, shared.dialect)),
        seen_{.columns = std::vector<ColumnProfile>(shared.schema.size())},
        surveys_(shared.schema.size()) {
    if (shared.target == Target::polybase && shared.dialect.is_delimited())
      unreadable_ =
          simd::ByteSet("\r\n" + std::string(shared.dialect.quote ? 1 : 0, shared.dialect.quote.value_or(0)));
  }

  bool add(const Batch& batch, std::vector<RowProblem>& problems) override {
    uint64_t largest_row = 0;
    for (size_t index = 0; index < shared_.schema.size(); ++index) {
      const Place place{
          .column = shared_.schema[index].name, .first_row = batch.first_row, .losses = &shared_.losses};
      largest_row += 2 * check(batch.columns[index], index, place);
    }
    if (largest_row > limits_.row) check_row_sizes(batch);
    seen_.rows += batch.rows;
    return !next_ || next_->add(batch, problems);
  }

  void seal() override {
    if (next_) next_->seal();
  }

  void write() override {
    if (next_) next_->write();
    shared_.profile.merge(seen_);
    seen_.rows = 0;
    for (size_t index = 0; index < surveys_.size(); ++index) {
      seen_.columns[index].values = 0;
      shared_.surveys[index].merge(surveys_[index]);
    }
  }

 private:
  // Returns the size of the largest value.
  uint64_t check(const Column& column, size_t index, const Place& place) {
    const Field& field = shared_.schema[index];
    seen_.columns[index].values += column.rows - column.null_count;
    if (has_fixed_width(field.type.kind)) {
      check_typed(is_text(column.type.kind) ? typed(column, field.type, place) : column, place);
      return kFixedSize;
    }
    const Column& values = column.type.kind == Kind::binary ? column : as_text(column, scratch_);
    if (shared_.is_surveyed(field)) surveys_[index].add_for_type(values, /*only_booleans=*/false);
    if (unreadable_ && values.type.kind != Kind::binary) check_characters(values, *unreadable_, place);
    return measure(values, seen_.columns[index], place);
  }

  // A source hands a typed column over as text if it holds something such as `infinity`.
  const Column& typed(const Column& text, const Type& type, const Place& place) {
    Losses none;
    convert_text(text, {.type = type, .spelled = Spelled::as_we_write}, scratch_, none,
                 [&](size_t row, Misfit misfit) {
                   place.refuse(
                       row,
                       fmt::format("{}, so {} could not load it",
                                   describe_misfit(text.bytes_at(row), name_of(type), misfit), product_),
                       "Mend the value, or make the column text.");
                 });
    return scratch_;
  }

  template <class Float>
  void check_finite(const Column& column, const Place& place) const {
    const std::span values(column.data.as<Float>(), column.rows);
    const auto found = std::ranges::find_if_not(values, [](Float value) { return std::isfinite(value); });
    if (found == values.end()) return;
    place.refuse(static_cast<size_t>(found - values.begin()),
                 fmt::format("{} has no NaN or infinity", product_),
                 "Make it NULL with --null-marker, or make the column text.");
  }

  void check_typed(const Column& column, const Place& place) const {
    const Kind kind = column.type.kind;
    if (shared_.target == Target::redshift) return;
    if (kind == Kind::float32) check_finite<float>(column, place);
    if (kind == Kind::float64) check_finite<double>(column, place);
    const bool is_cut = shared_.target == Target::fabric && shared_.dialect.is_delimited() &&
                        column.type.scale == kTickDigits && (kind == Kind::time || kind == Kind::timestamp);
    for (size_t row = 0; is_cut && row < column.rows; ++row) {
      if (column.data.as<int64_t>()[row] % 10 == 0) continue;
      place.lose(Loss::time_precision, row, "the time has a seventh fraction digit, which Fabric would drop",
                 "Make the column text", "let it");
    }
  }

  void check_characters(const Column& text, const simd::ByteSet& unreadable, const Place& place) {
    // Without quotes, the formatter puts spaces for line breaks, and counts them.
    if (next_ && !shared_.dialect.quote && shared_.losses.allows(Loss::newlines)) return;
    if (simd::mark_bytes(text.data.view(), unreadable, marks_.reset<uint64_t>(text.data.size() / 64 + 2)) ==
        0)
      return;
    for (size_t row = 0; row < text.rows; ++row) {
      const std::string_view value = text.bytes_at(row);
      if (value.find_first_of("\r\n") != std::string_view::npos) {
        place.refuse(row, "the text holds a line break, where PolyBase would end the row",
                     "Write the files --for synapse or as Parquet, or with --allow-loss newlines to put a "
                     "space instead.");
      }
      if (shared_.dialect.quote && value.contains(*shared_.dialect.quote))
        place.refuse(row, "the text holds the quote, which PolyBase cannot read inside quotes",
                     "Write the files --for polybase, which needs no quotes.");
    }
  }

  uint64_t measure(const Column& values, ColumnProfile& seen, const Place& place) const {
    const bool is_binary = values.type.kind == Kind::binary;
    const size_t* offsets = values.offsets.as<size_t>();
    size_t most = 0;
    size_t empty = 0;
    for (size_t row = 0; row < values.rows; ++row) {
      most = std::max(most, offsets[row + 1] - offsets[row]);
      empty += offsets[row + 1] == offsets[row] ? 1 : 0;
    }
    seen.most_bytes = std::max(seen.most_bytes, most);
    seen.has_empty |= empty > values.null_count;
    const bool loses_empty =
        empty > values.null_count && unreadable_ && !shared_.losses.allows(Loss::empty_vs_null);
    const size_t spelled = is_binary && shared_.dialect.is_delimited() ? 2 : 1;
    if (!loses_empty && spelled * most <= limits_.value && (is_binary || most <= seen.most_units))
      return spelled * most;
    for (size_t row = 0; row < values.rows; ++row) {
      const std::string_view value = values.bytes_at(row);
      if (!is_binary && value.size() > seen.most_units)
        seen.most_units = std::max(seen.most_units, units_in(value));
      if (loses_empty && value.empty() && !values.is_null(row)) {
        place.refuse(row, "the value is empty, which PolyBase would read as NULL",
                     "Write the files --for synapse or as Parquet, or pass --allow-loss empty-vs-null.");
      }
      if (spelled * value.size() > limits_.value) {
        place.refuse(row,
                     fmt::format("the value takes {}, and {} loads at most {}",
                                 format_size(spelled * value.size()), product_, format_size(limits_.value)),
                     "Leave the column out, or cut it in a --query. Parquet may hold 16 MB.");
      }
    }
    return spelled * most;
  }

  void check_row_sizes(const Batch& batch) const {
    for (size_t row = 0; row < batch.rows; ++row) {
      uint64_t size = 0;
      for (const Column& column : std::span(batch.columns).first(shared_.schema.size())) {
        if (has_fixed_width(column.type.kind)) {
          size += kFixedSize;
        } else {
          const std::string_view value = column.bytes_at(row);
          size += column.type.kind == Kind::binary     ? 2 * value.size()
                  : shared_.target == Target::polybase ? 2 * units_in(value)
                                                       : value.size();
        }
      }
      if (size <= limits_.row) continue;
      throw ValueRefused("a row", row,
                         fmt::format("the row takes {} in {}, which loads at most {}", format_size(size),
                                     product_, format_size(limits_.row)),
                         shared_.target == Target::redshift
                             ? "Leave out its largest columns."
                             : "Leave out its largest columns, or write the files --for synapse.");
    }
  }

  Checked& shared_;
  std::unique_ptr<Encoder> next_;
  std::string_view product_;
  Limits limits_;
  std::optional<simd::ByteSet> unreadable_;  // in PolyBase's text
  TableProfile seen_;                        // its counts are of this chunk
  std::vector<ColumnSurvey> surveys_;
  Column scratch_;
  Buffer marks_;
};

class CheckingWriter final : public Writer {
 public:
  CheckingWriter(Checked checked, std::unique_ptr<Writer> next, std::optional<TableProfile>& total)
      : checked_(std::move(checked)), next_(std::move(next)), total_(total) {}

  std::unique_ptr<Encoder> make_encoder() override {
    return std::make_unique<CheckingEncoder>(checked_, next_ ? next_->make_encoder() : nullptr);
  }

  void finish() override {
    if (next_) next_->finish();
    for (size_t index = 0; ColumnProfile& column : checked_.profile.columns) {
      if (column.values > 0 && checked_.is_surveyed(checked_.schema[index]))
        column.seen_type = checked_.surveys[index].type();
      ++index;
    }
    if (!total_) total_ = TableProfile{.audience = std::string(name_of(checked_.target))};
    total_->merge(checked_.profile);
  }

 private:
  Checked checked_;
  std::unique_ptr<Writer> next_;
  std::optional<TableProfile>& total_;
};

}  // namespace

std::unique_ptr<Writer> make_value_check(Target target, std::unique_ptr<Writer> writer, const Schema& schema,
                                         const Dialect& dialect, std::optional<TableProfile>& profile,
                                         Losses& losses) {
  check_columns(target, schema, dialect);
  Checked checked{.target = target,
                  .schema = schema,
                  .dialect = dialect,
                  .losses = losses,
                  .profile = {.columns = std::vector<ColumnProfile>(schema.size())},
                  .surveys = std::vector<ColumnSurvey>(schema.size())};
  return std::make_unique<CheckingWriter>(std::move(checked), std::move(writer), profile);
}

}  // namespace tablehaul::warehouse
