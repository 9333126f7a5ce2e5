#include "job/copy.h"

#include "base/error.h"
#include "pipeline/ring.h"

namespace tablehaul {
namespace {

class CopyLane final : public Lane {
 public:
  CopyLane(Reader& reader, Writer& writer, Tally& tally)
      : chunk_(reader.make_chunk(tally.losses)), encoder_(writer.make_encoder()) {}

  std::optional<size_t> read() override { return chunk_->read(); }

  void work() override {
    while (chunk_->decode(batch_)) encoder_->add(batch_);
    encoder_->seal();
  }

  void write() override { encoder_->write(); }

 private:
  std::unique_ptr<Chunk> chunk_;
  std::unique_ptr<Encoder> encoder_;
  Batch batch_;
};

void copy_unit(const Unit& unit, Source& source, Destination& destination, const MemoryBudget& budget,
               Tally& tally, const std::stop_token& stop) {
  // A failure stops this unit alone; stopping the run stops every unit.
  std::stop_source unit_stop;
  const std::stop_callback forward(stop, [&] { unit_stop.request_stop(); });
  const std::unique_ptr<Reader> reader = source.open(unit, unit_stop.get_token());
  const std::unique_ptr<Writer> writer =
      destination.open(unit, reader->schema(), tally, unit_stop.get_token());
  run_ring(budget, [&] { return std::make_unique<CopyLane>(*reader, *writer, tally); }, unit_stop);
  writer->finish();
}

}  // namespace

Plan run_copy(Source& source, Destination& destination, const MemoryBudget& budget, Tally& tally,
              const std::stop_token& stop) {
  Buffer::set_heap_limit(budget.heap());
  destination.check(stop);
  Plan plan = source.plan(stop);
  tally.estimated_rows = plan.estimated_rows.value_or(0);
  destination.begin(stop);
  for (const Unit& unit : plan.units) copy_unit(unit, source, destination, budget, tally, stop);
  throw_if_stopped(stop);
  destination.commit(plan);
  return plan;
}

}  // namespace tablehaul
