#include "job/copy.h"

#include "base/error.h"
#include "base/system.h"
#include "pipeline/ring.h"

namespace tablehaul {
namespace {

class CopyLane final : public Lane {
 public:
  CopyLane(Reader& reader, Writer& writer, size_t chunk_size, Tally& tally)
      : chunk_(reader.make_chunk(tally.losses)), encoder_(writer.make_encoder()), chunk_size_(chunk_size) {}

  std::optional<size_t> read() override { return chunk_->read(chunk_size_); }

  void work() override {
    while (chunk_->decode(batch_)) {
      try {
        encoder_->add(batch_);
      } catch (const ValueRefused& refusal) {
        const std::string place = chunk_->place_of(refusal.row);
        if (place.empty()) throw;
        throw Error(Cause::value, place + ", " + refusal.detail, refusal.remedy());
      }
    }
    encoder_->seal();
  }

  void write() override {
    chunk_->settle();
    encoder_->write();
  }

 private:
  std::unique_ptr<Chunk> chunk_;
  std::unique_ptr<Encoder> encoder_;
  size_t chunk_size_;
  Batch batch_;
};

void copy_unit(const Unit& unit, const CopyJob& job, Destination& destination, Tally& tally,
               const std::stop_token& stop) {
  // A failure stops this unit alone; stopping the run stops every unit.
  const ChildStop unit_stop(stop);
  const std::unique_ptr<Reader> reader = job.source.open(unit, unit_stop.source.get_token());
  const std::unique_ptr<Writer> writer =
      destination.open(unit, reader->schema(), tally, unit_stop.source.get_token());
  MemoryBudget budget = job.budget;
  budget.columns = reader->schema().size();
  run_ring(
      budget, [&] { return std::make_unique<CopyLane>(*reader, *writer, budget.chunk(), tally); },
      unit_stop.source);
  writer->finish();
}

void copy_units(const Plan& plan, const CopyJob& job, std::unique_ptr<Destination> destination, Tally& tally,
                const std::stop_token& stop) {
  tally.reset();
  job.rejects.begin(job.replaces, stop);
  destination->begin(stop);
  for (const Unit& unit : plan.units) copy_unit(unit, job, *destination, tally, stop);
  throw_if_stopped(stop);
  job.rejects.commit();
  destination->commit(plan);
}

}  // namespace

Plan run_copy(const CopyJob& job, Tally& tally, const std::stop_token& stop) {
  const auto checked_destination = [&] {
    std::unique_ptr<Destination> destination = job.make_destination();
    destination->check(stop);
    return destination;
  };
  std::unique_ptr<Destination> destination = checked_destination();
  Plan plan = job.source.plan(stop);
  tally.estimated_rows = plan.estimated_rows.value_or(0);
  if (!destination->can_start_over()) job.source.settle_schema(stop);
  try {
    copy_units(plan, job, std::move(destination), tally, stop);
  } catch (const SchemaOutgrown&) {
    if (!job.source.settle_schema(stop)) throw;
    copy_units(plan, job, checked_destination(), tally, stop);
  }
  return plan;
}

}  // namespace tablehaul
