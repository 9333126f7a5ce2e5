#include "files/file_survey.h"

#include "pipeline/ring.h"

namespace tablehaul {
namespace {

// Surveys one chunk by the plan as it stood, and then adds that to the plan as it is.
class ChunkSurvey {
 public:
  explicit ChunkSurvey(const ColumnPlan& earlier) : earlier_(earlier) {}

  void observe(FileQueue::Cursor& cursor) {
    surveys_.clear();
    std::vector<RowProblem> problems;
    while (in_file(cursor.file->name, [&] { return cursor.records->decode(batch_, problems); })) {
      if (cursor.indexes.size() != batch_.columns.size())
        cursor.indexes = earlier_.find(cursor.records->columns());
      surveys_.resize(batch_.columns.size());
      // A row that will be rejected has no say in the types.
      if (!problems.empty()) remove_rows(batch_, problems);
      problems.clear();
      for (size_t index = 0; index < surveys_.size(); ++index)
        earlier_.observe(cursor.indexes[index], batch_.columns[index], surveys_[index]);
    }
  }

  void add_to(ColumnPlan& plan, const FileQueue::Cursor& cursor) const {
    const Schema& fields = cursor.records->columns();
    if (cursor.file->format == "jsonl") plan.add_columns(fields, ColumnPlan::Typing::json);
    const std::vector<size_t> indexes = plan.find(fields);
    for (size_t index = 0; index < surveys_.size(); ++index) {
      if (indexes[index] != ColumnPlan::kAbsent) plan.all()[indexes[index]].survey.merge(surveys_[index]);
    }
  }

 private:
  const ColumnPlan& earlier_;
  Batch batch_;
  std::vector<ColumnSurvey> surveys_;
};

class SurveyLane final : public Lane {
 public:
  SurveyLane(FileQueue& files, const ColumnPlan& earlier, ColumnPlan& plan, Losses& losses)
      : files_(files), plan_(plan), losses_(losses), survey_(earlier) {}

  std::optional<size_t> read() override {
    return files_.read(cursor_, MemoryBudget::kUsualChunk, 0, losses_);
  }
  void work() override { survey_.observe(cursor_); }
  void write() override { survey_.add_to(plan_, cursor_); }

 private:
  FileQueue& files_;
  ColumnPlan& plan_;
  Losses& losses_;
  FileQueue::Cursor cursor_;
  ChunkSurvey survey_;
};

}  // namespace

void survey_sample(const std::shared_ptr<OpenFile>& file, ColumnPlan& plan) {
  const ColumnPlan earlier = plan;
  Losses none;
  FileQueue::Cursor cursor{.file = file,
                           .records = in_file(file->name, [&] { return file->records->make_sample(none); })};
  for (ChunkSurvey survey(earlier);
       in_file(file->name, [&] { return cursor.records->read(MemoryBudget::kUsualChunk); });) {
    survey.observe(cursor);
    survey.add_to(plan, cursor);
  }
}

void survey_all(FileQueue& files, ColumnPlan& plan, const MemoryBudget& budget,
                const std::stop_source& stop) {
  const ColumnPlan earlier = plan;
  Losses none;
  run_ring(
      {.total = budget.total, .threads = budget.threads},
      [&] { return std::make_unique<SurveyLane>(files, earlier, plan, none); }, stop);
}

}  // namespace tablehaul
