#include "files/file_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/quantity.h"
#include "base/system.h"
#include "files/file_reader.h"
#include "files/file_survey.h"

namespace tablehaul {
namespace {

using Typing = ColumnPlan::Typing;

// More makes so many parts that their exact number does not matter.
constexpr uint64_t kMostToCount = kGiB;

class FileSource final : public Source {
 public:
  FileSource(FileList files, InputOptions options, Rejects& rejects)
      : list_(std::move(files)), options_(std::move(options)), rejects_(rejects), plan_(options_) {}

  std::string describe() const override { return list_.description; }

  void leave_text_to(const TypesWanted& wanted) override {
    options_.types_wanted = wanted;
    options_.infers_types = true;
  }

  Plan plan(const std::stop_token& stop) override {
    stop_first_with(stop);
    Plan plan{.units = {Unit{}}, .consistency = list_.manifest ? list_.manifest->consistency : "files"};
    if (!options_.window.is_whole() && list_.files.size() > 1)
      throw Error(Cause::usage, "--first-row and --last-row are for a single file");
    if (list_.manifest) {
      plan_.add_columns(list_.manifest->schema, Typing::stored);
      options_.spelling.decimal_mark = '.';
      is_settled_ = true;
      plan.estimated_rows = 0;
      for (const Part& part : list_.manifest->parts) *plan.estimated_rows += part.rows;
    }
    for (size_t index = 0; index < (list_.manifest ? 1 : list_.files.size()); ++index) {
      // Many files are mostly alike, so a few notes say it all.
      const auto note = [&](const std::string& text) {
        if (++note_count_ <= 5) options_.note(text);
      };
      const std::shared_ptr<OpenFile> file =
          open_file(list_.files[index], list_.manifest, options_, note, first_stop_.get_token());
      if (index == 0) first_ = file;
      if (list_.manifest) break;
      add_columns_of(*file);
      if (const auto rows = file->records->row_count())
        plan.estimated_rows = plan.estimated_rows.value_or(0) + *rows;
    }
    if (note_count_ > 5)
      options_.note(fmt::format("and {} like those", format_count(note_count_ - 5, "more note")));
    if (plan_.all().empty() && first_->has_names() && !has_json_ && !list_.manifest) {
      throw Error(Cause::value, fmt::format("{} is empty: it has not even a header", first_->name),
                  "Check the export that wrote it.");
    }
    plan.details = details();
    plan.units.front().has_open_fields = has_json_;

    const bool has_seen_all_fields = has_json_ && find_json_fields(stop);
    add_path_columns();
    plan_.apply_options(has_json_, has_seen_all_fields, first_->records->is_laid_out_by_schema());
    if (!is_settled_ && first_->has_untyped_fields()) survey_sample(first_, plan_);
    conclude();
    note_missing_columns();
    // Otherwise each share of the files could find other columns or types.
    if (list_.files.front().object && !has_json_ && (!can_settle() || options_.types_wanted)) {
      for (const InputFile& file : list_.files) plan.files.push_back(file.object.value_or(ObjectInfo()));
    }
    return plan;
  }

  std::unique_ptr<Reader> open(const Unit& unit, const std::stop_token& stop) override {
    if (!unit.files) stop_first_with(stop);
    auto files = std::make_unique<FileQueue>(list_, options_, unit.files ? nullptr : std::move(first_), stop);
    if (unit.files) files->keep_only(*unit.files);
    return make_file_reader(
        std::move(files), plan_,
        {.is_settled = is_settled_, .can_settle = can_settle(), .most_rejects = rejects_.limit()});
  }

  std::optional<uint64_t> count_rows(const std::stop_token& stop) override {
    uint64_t bytes = 0;
    for (const InputFile& file : list_.files) bytes += file.object ? file.object->size : kMostToCount + 1;
    if (bytes > kMostToCount) return std::nullopt;
    FileQueue files(list_, options_, nullptr, stop);
    Losses uncounted;
    uncounted.allow(Loss::characters);
    Batch batch;
    uint64_t rows = 0;
    for (FileQueue::Cursor cursor; files.read(cursor, kMiB, plan_.selection().size(), uncounted);
         throw_if_stopped(stop)) {
      for (std::vector<RowProblem> problems;
           in_file(cursor.file->name, [&] { return cursor.records->decode(batch, problems); });)
        rows += batch.rows;
    }
    return rows;
  }

  bool settle_schema(const std::stop_token& stop) override {
    if (!can_settle()) return false;
    const Schema before = plan_.schema();
    survey_every_row(std::move(first_), plan_, stop);
    conclude();
    is_settled_ = true;
    const Schema after = plan_.schema();
    for (size_t index = 0; index < before.size() && options_.infers_types; ++index) {
      if (before[index].type == after[index].type) continue;
      options_.note(fmt::format("later rows make column \"{}\" {}, not {}", after[index].name,
                                name_of(after[index].type), name_of(before[index].type)));
    }
    return true;
  }

 private:
  bool can_settle() const {
    return !is_settled_ && list_.files.front().object && (has_json_ || plan_.is_tentative());
  }

  // The first file is opened while planning and read later, so a wait for its pipe must obey whichever is
  // under way.
  void stop_first_with(const std::stop_token& stop) {
    forward_stop_.emplace(stop, [this] { first_stop_.request_stop(); });
  }

  // Fields come in the file's own order. If an option names one that the first records lack, all are searched
  // for it, which is what the result says.
  bool find_json_fields(const std::stop_token& stop) {
    ColumnPlan fields(options_);
    if (first_->format == "jsonl") survey_sample(first_, fields);
    Schema named = options_.types;
    for (const std::string& name : options_.columns) named.push_back({.name = name});
    const bool searches =
        list_.files.front().object && std::ranges::contains(fields.find(named), ColumnPlan::kAbsent);
    if (searches) survey_every_row(nullptr, fields, stop);
    for (const ColumnPlan::Planned& column : fields.all()) plan_.add_columns({column.field}, Typing::json);
    return searches;
  }

  void survey_every_row(std::shared_ptr<OpenFile> first, ColumnPlan& plan,
                        const std::stop_token& stop) const {
    const ChildStop survey_stop(stop);
    FileQueue files(list_, options_, std::move(first), survey_stop.source.get_token());
    survey_all(files, plan, options_.budget, survey_stop.source);
  }

  void add_path_columns() {
    for (const InputFile& file : list_.files) {
      for (const PathValue& folder : file.path_values) {
        if (plan_.find({{.name = folder.name}}).front() != ColumnPlan::kAbsent) continue;
        plan_.add_columns({{.name = folder.name}}, Typing::none);
        options_.note(fmt::format("column \"{}\" comes from the names of folders", folder.name));
      }
    }
  }

  void conclude() {
    using enum ColumnPlan::Semicolons;
    plan_.conclude(files_with_semicolons_ == 0                    ? never
                   : files_with_semicolons_ == list_.files.size() ? always
                                                                  : in_some);
    for (const ColumnPlan::Planned& column : plan_.all()) {
      const Spelling& spelling = column.conversion.spelling;
      if (plan_.stays_text(column) && !column.wanted) continue;
      const Kind kind = column.wanted.value_or(column.field.type).kind;
      std::string told;
      if (is_number(kind) && spelling.decimal_mark == ',' && options_.spelling.decimal_mark == 0)
        told = "recognised decimal commas";
      if (!is_number(kind) && spelling.date_order != options_.spelling.date_order) {
        told = fmt::format("recognised dates with the {} first",
                           spelling.date_order == DateOrder::day_first ? "day" : "month");
      }
      if (!told.empty() && spellings_told_.insert(told).second) options_.note(told);
    }
  }

  void add_columns_of(const OpenFile& file) {
    const Schema& fields = file.records->schema();
    has_json_ |= file.format == "jsonl";
    if (file.has_semicolons()) ++files_with_semicolons_;
    if (fields.empty()) {
      if (file.format != "jsonl" && (list_.files.size() > 1 || !file.has_names()))
        options_.note(file.name + " is empty");
      return;
    }
    if (!file.has_names() && !plan_.all().empty() && fields.size() != plan_.all().size()) {
      throw Error(Cause::value,
                  fmt::format("{}, line 1: the row has {}, but the files before it have {}", file.name,
                              format_count(fields.size(), "field"), plan_.all().size()),
                  "Files without a header must all have the same columns.");
    }
    if (file.records->is_untyped()) {
      Schema names;
      for (const Field& field : fields) names.push_back({.name = field.name});
      plan_.add_columns(names, Typing::none);
    } else {
      plan_.add_columns(fields, Typing::stored);
    }
    ++files_with_columns_;
    appearances_.resize(plan_.all().size());
    for (const size_t index : plan_.find(fields)) ++appearances_[index];
  }

  void note_missing_columns() {
    for (size_t index = 0; index < appearances_.size(); ++index) {
      if (appearances_[index] == files_with_columns_) continue;
      Field& field = plan_.all()[index].field;
      field.nullable = true;
      options_.note(fmt::format("column \"{}\" is in {} of {} files, and is absent from the others",
                                field.name, appearances_[index], files_with_columns_));
    }
  }

  NamedValues details() const {
    NamedValues lines{{"files", format_count(list_.files.size())}, {"format", first_->format}};
    if (!first_->encoding.empty())
      lines.insert(lines.end(),
                   {{"compression", std::string(first_->codec)}, {"encoding", first_->encoding}});
    std::ranges::copy(first_->records->details(), std::back_inserter(lines));
    return lines;
  }

  FileList list_;
  InputOptions options_;
  Rejects& rejects_;
  ColumnPlan plan_;
  std::stop_source first_stop_;
  std::optional<std::stop_callback<std::function<void()>>> forward_stop_;
  std::shared_ptr<OpenFile> first_;  // from planning, until its rows are read
  bool has_json_ = false;
  size_t files_with_semicolons_ = 0;
  std::set<std::string> spellings_told_;
  bool is_settled_ = false;
  size_t note_count_ = 0;
  size_t files_with_columns_ = 0;
  std::vector<size_t> appearances_;  // for each column, the files that have it
};

}  // namespace

std::unique_ptr<Source> make_file_source(FileList files, InputOptions options, Rejects& rejects) {
  return std::make_unique<FileSource>(std::move(files), std::move(options), rejects);
}

}  // namespace tablehaul
