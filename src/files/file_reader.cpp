#include "files/file_reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "bytes/encoding.h"
#include "table/column_text.h"

namespace tablehaul {
namespace {

using Typing = ColumnPlan::Typing;

struct Shared {
  std::unique_ptr<FileQueue> files;
  const ColumnPlan& plan;
  ReadingState state;
  std::atomic<uint64_t> rows_done{0};
};

class FileChunk final : public Chunk {
 public:
  FileChunk(Shared& shared, Losses& losses)
      : shared_(shared), plan_(shared.plan), options_(plan_.options()), losses_(losses) {}

  std::optional<size_t> read(size_t target) override {
    rows_ = 0;
    return shared_.files->read(cursor_, target, plan_.selection().size(), losses_);
  }

  bool decode(Batch& batch) override {
    problems_.clear();
    // After too many, the run is about to fail.
    if (rejected.size() > shared_.state.most_rejects ||
        !in_file(cursor_.file->name, [&] { return cursor_.records->decode(read_, problems_); }))
      return false;
    if (cursor_.indexes.size() != read_.columns.size() || cursor_.indexes.empty()) match_columns();
    is_rejected_.assign(read_.rows, false);
    for (const RowProblem& problem : problems_) is_rejected_[problem.row] = true;

    // Exact only once earlier chunks are written, and the writer allows for that.
    batch.first_row = shared_.rows_done + rows_;
    batch.rows = read_.rows;
    const std::vector<size_t> late = find_late_fields(batch.late_fields);
    batch.columns.resize(plan_.selection().size() + late.size());
    for (size_t position = plan_.selection().size(); const size_t source : late)
      std::swap(read_.columns[source], batch.columns[position++]);
    for (size_t position = 0; position < plan_.selection().size(); ++position) {
      const size_t index = plan_.selection()[position];
      fill(plan_.all()[index], sources_[index], batch.columns[position]);
    }
    kept_rows_.clear();
    if (!problems_.empty()) reject_rows(batch);
    rows_ += batch.rows;
    return true;
  }

  void rewind() override {
    rows_ = 0;
    cursor_.records->rewind();
  }

  void settle() override { shared_.rows_done += rows_; }

  Reject origin_of(size_t row) const override {
    return reject_at(kept_rows_.empty() ? row : kept_rows_[row]);
  }

 private:
  void match_columns() {
    cursor_.indexes = plan_.find(cursor_.records->columns());
    sources_.assign(plan_.all().size() + 1, ColumnPlan::kAbsent);
    for (size_t source = 0; source < cursor_.indexes.size(); ++source)
      sources_[std::min(cursor_.indexes[source], plan_.all().size())] = source;
  }

  // The columns of `read_` that no plan has, and that some row does have.
  std::vector<size_t> find_late_fields(Schema& fields) const {
    std::vector<size_t> late;
    fields.clear();
    if (sources_.back() == ColumnPlan::kAbsent || !options_.columns.empty()) return late;
    for (size_t source = 0; source < read_.columns.size(); ++source) {
      if (cursor_.indexes[source] != ColumnPlan::kAbsent) continue;
      size_t row = 0;
      while (row < read_.rows && (read_.columns[source].has_mark(row, Mark::absent) || is_rejected_[row]))
        ++row;
      if (row == read_.rows) continue;
      const std::string& name = cursor_.records->columns()[source].name;
      if (!options_.types_wanted && !std::ranges::contains(options_.rules.ignored, name)) {
        throw SchemaOutgrown(Cause::value,
                             fmt::format("{}: the field \"{}\" is not among those of the first records",
                                         reject_at(row).place(), name),
                             fmt::format("A pipe cannot be read twice, so name it with --type {}.",
                                         enclose(name + "=text", '\'', '\'')));
      }
      late.push_back(source);
      fields.push_back({.name = name,
                        .basis = shared_.state.can_settle ? Basis::sampled : Basis::guessed,
                        .spelling = options_.spelling});
    }
    return late;
  }

  Column& column_of(const ColumnPlan::Planned& planned, size_t source) {
    if (source != ColumnPlan::kAbsent) return read_.columns[source];
    const auto& from_path = cursor_.file->path_values;
    const auto found = std::ranges::find(from_path, planned.field.name, &PathValue::name);
    found == from_path.end() ? repeated_.reset_to_absent(read_.rows)
                             : repeated_.reset_to_repeat(found->value, read_.rows);
    return repeated_;
  }

  void fill(const ColumnPlan::Planned& planned, size_t source, Column& out) {
    const Type& type = planned.field.type;
    Column& column = column_of(planned, source);
    if (column.type == type ||
        (is_text(column.type.kind) && (is_text(type.kind) || plan_.stays_text(planned)))) {
      std::swap(column, out);
    } else if (is_text(type.kind)) {
      as_text(column, out);
    } else {
      convert(planned, column, out);
    }
    // What was a JSON number or list is now of the type that the user declared.
    if (planned.typing == Typing::declared || !is_text(out.type.kind)) {
      for (Mark& mark : std::span(out.marks.as<Mark>(), out.marks.size()))
        mark = mark == Mark::absent ? mark : Mark::string;
    }
  }

  void convert(const ColumnPlan::Planned& planned, Column& column, Column& out) {
    const Field& field = planned.field;
    Conversion conversion = planned.conversion;
    if (&as_text(column, scratch_) == &scratch_) {
      std::swap(column, scratch_);
      conversion = {.type = field.type, .spelled = Spelled::as_we_write};
    }
    if (const std::optional<std::string>& marker = options_.rules.null_marker)
      std::swap(column, apply_null_marker(column, *marker, scratch_, losses_));
    if (planned.typing == Typing::declared) substitute_invalid(planned, column);
    // A dataset may hold values outside their column's type, as its source did. They travel on as text.
    bool stays_text = false;
    convert_text(column, conversion, out, losses_, [&](size_t row, Misfit misfit) {
      stays_text = planned.typing == Typing::stored;
      if (!stays_text && !is_rejected_[row]) add_misfit(planned, column.bytes_at(row), row, misfit);
    });
    if (stays_text) {
      std::swap(column, out);
    } else if (column.null_count > 0) {
      out.marks.swap(column.marks);
    }
  }

  void substitute_invalid(const ColumnPlan::Planned& planned, Column& text) {
    const Substitutes& substitutes = options_.rules.substitutes;
    if (substitutes.empty() || !substitutes.for_invalid) return;
    const std::optional<std::string> substitute =
        substitutes.find(planned.field.name, planned.field.type.kind, planned.conversion.spelling);
    if (!substitute) return;
    std::vector<size_t> rows;
    Losses uncounted;
    uncounted.allow_as(losses_);
    convert_text(text, planned.conversion, scratch_, uncounted, [&](size_t row, Misfit misfit) {
      if (!is_rejected_[row] && !needs_more_evidence(planned, text.bytes_at(row), misfit))
        rows.push_back(row);
    });
    if (rows.empty()) return;
    losses_.add(Ruling::substituted_invalid, rows.size());
    replace_values(text, rows, substitute, scratch_);
    std::swap(text, scratch_);
  }

  // Then it is no fault of the row's, so never a reject.
  bool needs_more_evidence(const ColumnPlan::Planned& planned, std::string_view value, Misfit misfit) const {
    return is_ambiguous(misfit) || planned.typing != Typing::declared ||
           (!shared_.state.is_settled && plan_.contradicts(planned, value));
  }

  void add_misfit(const ColumnPlan::Planned& planned, std::string_view value, size_t row, Misfit misfit) {
    const std::string& name = planned.field.name;
    RowProblem problem{.row = row,
                       .column = name,
                       .reason = describe_misfit(value, name_of(planned.field.type), misfit),
                       .remedy = remedy_for_misfit(name, misfit)};
    if (needs_more_evidence(planned, value, misfit)) {
      const std::string message =
          fmt::format("{}, column \"{}\": {}{}", reject_at(row).place(), name, problem.reason,
                      is_ambiguous(misfit) ? "" : ", going by the first rows");
      if (shared_.state.is_settled) throw Error(Cause::value, message, problem.remedy);
      throw SchemaOutgrown(Cause::value, message, problem.remedy);
    }
    problems_.push_back(std::move(problem));
  }

  Reject reject_at(size_t row) const {
    const RowOrigin origin = cursor_.records->origin(row);
    return {.file = cursor_.file->name,
            .unit = origin.unit,
            .number = origin.number,
            .text = std::string(origin.bytes),
            .bytes = origin.bytes.empty() ? "" : restore_encoding(origin.bytes, cursor_.file->encoding)};
  }

  void reject_rows(Batch& batch) {
    for (RowProblem& problem : first_for_each_row(problems_))
      rejected.push_back(reject_at(problem.row).because_of(problem));
    kept_rows_ = remove_rows(batch, problems_);
  }

  Shared& shared_;
  const ColumnPlan& plan_;
  const InputOptions& options_;
  Losses& losses_;
  FileQueue::Cursor cursor_;
  std::vector<size_t> sources_;  // for each planned column, its place in `read_`; last, that of any other
  Batch read_;
  Column repeated_;
  Column scratch_;
  std::vector<RowProblem> problems_;
  std::vector<bool> is_rejected_;
  std::vector<size_t> kept_rows_;  // of `read_`, if any were taken out
  uint64_t rows_ = 0;
};

class FileReader final : public Reader {
 public:
  FileReader(std::unique_ptr<FileQueue> files, const ColumnPlan& plan, ReadingState state)
      : shared_{std::move(files), plan, state}, schema_(plan.schema()) {
    for (Field& field : schema_) {
      if (field.basis == Basis::guessed && state.can_settle) field.basis = Basis::sampled;
    }
  }

  const Schema& schema() const override { return schema_; }
  std::unique_ptr<Chunk> make_chunk(Losses& losses) override {
    return std::make_unique<FileChunk>(shared_, losses);
  }

 private:
  Shared shared_;
  Schema schema_;
};

}  // namespace

std::unique_ptr<Reader> make_file_reader(std::unique_ptr<FileQueue> files, const ColumnPlan& plan,
                                         ReadingState state) {
  return std::make_unique<FileReader>(std::move(files), plan, state);
}

}  // namespace tablehaul
