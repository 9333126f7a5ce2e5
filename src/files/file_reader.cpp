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
  bool is_settled;
  Rejects& rejects;
  std::atomic<uint64_t> rows_done{0};
};

class FileChunk final : public Chunk {
 public:
  FileChunk(Shared& shared, Losses& losses) : shared_(shared), plan_(shared.plan), losses_(losses) {}

  std::optional<size_t> read(size_t target) override {
    rows_ = 0;
    return shared_.files->read(cursor_, target, plan_.selection().size(), losses_);
  }

  bool decode(Batch& batch) override {
    problems_.clear();
    // After too many, the run is about to fail.
    if (rejected_.size() > shared_.rejects.limit() ||
        !in_file(cursor_.file->name, [&] { return cursor_.records->decode(read_, problems_); }))
      return false;
    if (cursor_.indexes.size() != read_.columns.size() || cursor_.indexes.empty()) match_columns();
    is_rejected_.assign(read_.rows, false);
    for (const RowProblem& problem : problems_) is_rejected_[problem.row] = true;
    refuse_new_fields();

    // Exact only once earlier chunks are written, and the writer allows for that.
    batch.first_row = shared_.rows_done + rows_;
    batch.rows = read_.rows;
    batch.columns.resize(plan_.selection().size());
    for (size_t position = 0; position < batch.columns.size(); ++position) {
      const size_t index = plan_.selection()[position];
      fill(plan_.all()[index], sources_[index], batch.columns[position]);
    }
    if (!problems_.empty()) reject_rows(batch);
    rows_ += batch.rows;
    return true;
  }

  void settle() override {
    shared_.rows_done += rows_;
    for (const Reject& reject : std::exchange(rejected_, {})) shared_.rejects.add(reject);
  }

  std::string place_of(size_t row) const override {
    // Count past the rows that were taken out.
    size_t original = 0;
    for (size_t kept = 0; is_rejected_[original] || kept++ < row;) ++original;
    return reject_at(original).place();
  }

 private:
  void match_columns() {
    cursor_.indexes = plan_.find(cursor_.records->columns());
    sources_.assign(plan_.all().size() + 1, ColumnPlan::kAbsent);
    for (size_t source = 0; source < cursor_.indexes.size(); ++source)
      sources_[std::min(cursor_.indexes[source], plan_.all().size())] = source;
  }

  void refuse_new_fields() const {
    if (sources_.back() == ColumnPlan::kAbsent || plan_.has_chosen_columns()) return;
    for (size_t source = 0; source < read_.columns.size(); ++source) {
      for (size_t row = 0; cursor_.indexes[source] == ColumnPlan::kAbsent && row < read_.rows; ++row) {
        const bool is_absent =
            read_.columns[source].is_null(row) && !read_.columns[source].is_json_literal(row);
        if (is_absent || is_rejected_[row]) continue;
        const std::string& name = cursor_.records->columns()[source].name;
        throw SchemaOutgrown(Cause::value,
                             fmt::format("{}: the field \"{}\" is not among those of the first records",
                                         reject_at(row).place(), name),
                             fmt::format("A pipe cannot be read twice, so name it with --type {}.",
                                         enclose(name + "=text", '\'', '\'')));
      }
    }
  }

  void fill(const ColumnPlan::Planned& planned, size_t source, Column& out) {
    const Type& type = planned.field.type;
    if (source == ColumnPlan::kAbsent) {
      const auto& from_path = cursor_.file->path_values;
      const auto found = std::ranges::find(from_path, planned.field.name, &PathValue::name);
      repeated_.reset_to_repeat(found == from_path.end() ? std::nullopt : found->value, read_.rows);
    }
    Column& column = source == ColumnPlan::kAbsent ? repeated_ : read_.columns[source];
    if (column.type == type || (is_text(column.type.kind) && is_text(type.kind))) {
      std::swap(column, out);
      if (planned.typing == Typing::declared) out.json_literals.clear();
      return;
    }
    const Column& text = as_text(column, scratch_);
    if (is_text(type.kind)) {
      std::swap(scratch_, out);
      return;
    }
    Conversion conversion = planned.conversion;
    if (&text == &scratch_) conversion = {.type = type, .spelled = Spelled::as_we_write};
    // A dataset may hold values outside their column's type, as its source did. They travel on as text.
    bool stays_text = false;
    convert_text(text, conversion, out, losses_, [&](size_t row, Misfit misfit) {
      stays_text = planned.typing == Typing::stored;
      if (!stays_text && !is_rejected_[row]) add_misfit(planned, text.bytes_at(row), row, misfit);
    });
    if (stays_text) std::swap(&text == &scratch_ ? scratch_ : column, out);
  }

  void add_misfit(const ColumnPlan::Planned& planned, std::string_view value, size_t row, Misfit misfit) {
    const std::string& name = planned.field.name;
    RowProblem problem{.row = row,
                       .column = name,
                       .reason = describe_misfit(value, planned.field.type, misfit),
                       .remedy = remedy_for_misfit(name, misfit)};
    const bool is_ambiguous = misfit == Misfit::unknown_date_order || misfit == Misfit::unknown_decimal_mark;
    if (is_ambiguous || planned.typing != Typing::declared ||
        (!shared_.is_settled && plan_.contradicts(planned, value))) {
      // No fault of this row's, so never a reject.
      const std::string message =
          fmt::format("{}, column \"{}\": {}{}", reject_at(row).place(), name, problem.reason,
                      is_ambiguous ? "" : ", going by the first rows");
      if (shared_.is_settled) throw Error(Cause::value, message, problem.remedy);
      throw SchemaOutgrown(Cause::value, message, problem.remedy);
    }
    problems_.push_back(std::move(problem));
  }

  Reject reject_at(size_t row) const {
    const RowOrigin origin = cursor_.records->origin(row);
    return {.file = cursor_.file->name, .unit = origin.unit, .number = origin.number};
  }

  void reject_rows(Batch& batch) {
    std::ranges::stable_sort(problems_, {}, &RowProblem::row);
    const auto repeats = std::ranges::unique(problems_, {}, &RowProblem::row);
    problems_.erase(repeats.begin(), repeats.end());
    for (RowProblem& problem : problems_) {
      is_rejected_[problem.row] = true;
      Reject& reject = rejected_.emplace_back(reject_at(problem.row));
      reject.column = std::move(problem.column);
      reject.reason = std::move(problem.reason);
      reject.remedy = std::move(problem.remedy);
      reject.text = cursor_.records->origin(problem.row).bytes;
      reject.bytes = reject.text.empty() ? "" : restore_encoding(reject.text, cursor_.file->encoding);
    }
    remove_rows(batch, is_rejected_);
  }

  Shared& shared_;
  const ColumnPlan& plan_;
  Losses& losses_;
  FileQueue::Cursor cursor_;
  std::vector<size_t> sources_;  // for each planned column, its place in `read_`; last, that of any other
  Batch read_;
  Column repeated_;
  Column scratch_;
  std::vector<RowProblem> problems_;
  std::vector<bool> is_rejected_;
  std::vector<Reject> rejected_;
  uint64_t rows_ = 0;
};

class FileReader final : public Reader {
 public:
  FileReader(std::unique_ptr<FileQueue> files, const ColumnPlan& plan, bool is_settled, Rejects& rejects)
      : shared_{std::move(files), plan, is_settled, rejects}, schema_(plan.schema()) {}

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
                                         bool is_settled, Rejects& rejects) {
  return std::make_unique<FileReader>(std::move(files), plan, is_settled, rejects);
}

}  // namespace tablehaul
