#include "job/copy_lane.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/system.h"
#include "table/column_text.h"

namespace tablehaul {
namespace {

// For a source whose rows have no bytes of their own to show.
std::string row_as_json(const Batch& batch, const Schema& schema, size_t row) {
  nlohmann::ordered_json values = nlohmann::ordered_json::object();
  for (size_t index = 0; index < schema.size(); ++index) {
    auto& value = values[schema[index].name];
    if (!batch.columns[index].is_null(row)) value = text_at(batch.columns[index], row);
  }
  return values.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

class CopyLane final : public Lane {
 public:
  CopyLane(Reader& reader, RecordScreen screen, Writer& writer, size_t chunk_size, Rejects& rejects,
           Tally& tally)
      : schema_(reader.schema()),
        screen_(std::move(screen)),
        chunk_size_(chunk_size),
        rejects_(rejects),
        tally_(tally),
        chunk_(reader.make_chunk(losses_)),
        encoder_(writer.make_encoder()) {
    losses_.allow_as(tally.losses);
  }

  std::optional<size_t> read() override {
    const Stopwatch watch(tally_.reading);
    return chunk_->read(chunk_size_);
  }

  void work() override {
    const Stopwatch watch(tally_.working);
    // After too many rejects, the run is about to fail.
    while (chunk_->rejected.size() <= rejects_.limit() && chunk_->decode(batch_)) {
      kept_rows_.clear();
      problems_.clear();
      screen_.check(batch_, losses_, problems_);
      reject_problem_rows(batch_, schema_);
      if (!problems_.empty()) kept_rows_ = remove_rows(batch_, problems_);
      problems_.clear();
      const Batch& screened = screen_.rewrite(batch_, losses_);
      if (!encode(screened)) return;
      reject_problem_rows(screened, screen_.schema());
    }
    encoder_->seal();
  }

  void write() override {
    if (!encoder_->take_turn()) {
      chunk_->rewind();
      chunk_->rejected.clear();
      losses_.reset_counts();
      work();
    }
    chunk_->settle();
    losses_.move_counts_to(tally_.losses);
    std::ranges::stable_sort(chunk_->rejected, {}, &Reject::number);
    for (const Reject& reject : std::exchange(chunk_->rejected, {})) rejects_.add(reject);
    const Stopwatch watch(tally_.writing);
    encoder_->write();
  }

 private:
  Reject origin_of(size_t row) const { return chunk_->origin_of(kept_rows_.empty() ? row : kept_rows_[row]); }

  bool encode(const Batch& batch) {
    try {
      return batch.rows == 0 || encoder_->add(batch, problems_);
    } catch (const ValueRefused& refusal) {
      const std::string message = origin_of(refusal.row).place() + ", " + refusal.detail;
      if (refusal.is_for_lack_of_evidence) throw SchemaOutgrown(Cause::value, message, refusal.remedy());
      throw Error(Cause::value, message, refusal.remedy());
    }
  }

  void reject_problem_rows(const Batch& batch, const Schema& schema) {
    for (const RowProblem& problem : first_for_each_row(problems_)) {
      if (problem.ruling) losses_.add(*problem.ruling);
      Reject& reject = chunk_->rejected.emplace_back(origin_of(problem.row).because_of(problem));
      if (reject.text.empty()) reject.bytes = reject.text = row_as_json(batch, schema, problem.row);
    }
  }

  const Schema& schema_;
  RecordScreen screen_;
  size_t chunk_size_;
  Rejects& rejects_;
  Tally& tally_;
  Losses losses_;  // of this chunk
  std::unique_ptr<Chunk> chunk_;
  std::unique_ptr<Encoder> encoder_;
  Batch batch_;
  std::vector<RowProblem> problems_;
  std::vector<size_t> kept_rows_;  // of the chunk's batch, if the rules took any out
};

}  // namespace

std::unique_ptr<Lane> make_copy_lane(Reader& reader, RecordScreen screen, Writer& writer, size_t chunk_size,
                                     Rejects& rejects, Tally& tally) {
  return std::make_unique<CopyLane>(reader, std::move(screen), writer, chunk_size, rejects, tally);
}

}  // namespace tablehaul
