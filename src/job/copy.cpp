#include "job/copy.h"

#include "base/error.h"
#include "base/system.h"
#include "job/copy_lane.h"

namespace tablehaul {
namespace {

RecordScreen screen_for(const CopyJob& job, const Unit& unit, const Reader& reader,
                        const Destination& destination) {
  return {job.rules, reader.schema(), /*is_for_table=*/destination.types_wanted() != nullptr,
          unit.has_open_fields};
}

std::unique_ptr<Destination> checked_destination(const CopyJob& job, const std::stop_token& stop) {
  std::unique_ptr<Destination> destination = job.make_destination();
  destination->check(stop);
  return destination;
}

Plan plan_for(const Destination& destination, Source& source, const std::stop_token& stop) {
  if (const TypesWanted wanted = destination.types_wanted()) source.leave_text_to(wanted);
  return source.plan(stop);
}

void copy_unit(const Unit& unit, const CopyJob& job, Destination& destination, Tally& tally,
               const std::stop_token& stop) {
  // A failure stops this unit alone; stopping the run stops every unit.
  const ChildStop unit_stop(stop);
  const std::unique_ptr<Reader> reader = job.source.open(unit, unit_stop.source.get_token());
  reader->limit_to(job.window);
  const auto make_screen = [&] { return screen_for(job, unit, *reader, destination); };
  const Schema schema = make_screen().schema();
  const std::unique_ptr<Writer> writer = destination.open(unit, schema, tally, unit_stop.source.get_token());
  MemoryBudget budget = job.budget;
  budget.columns = reader->schema().size();
  run_ring(
      budget,
      [&] { return make_copy_lane(*reader, make_screen(), *writer, budget.chunk(), job.rejects, tally); },
      unit_stop.source);
  const Stopwatch watch(tally.writing);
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

Plan rehearse_copy(const CopyJob& job, bool opens_source, const std::stop_token& stop) {
  const std::unique_ptr<Destination> destination = checked_destination(job, stop);
  Plan plan = plan_for(*destination, job.source, stop);
  if (!opens_source) return plan;
  Tally tally;
  const Unit& unit = plan.units.front();
  destination->begin(stop);
  const std::unique_ptr<Reader> reader = job.source.open(unit, stop);
  destination->open(unit, screen_for(job, unit, *reader, *destination).schema(), tally, stop)->finish();
  destination->commit(plan);
  return plan;
}

Plan run_copy(const CopyJob& job, Tally& tally, const std::stop_token& stop) {
  std::unique_ptr<Destination> destination = checked_destination(job, stop);
  Plan plan = plan_for(*destination, job.source, stop);
  if (job.wants_row_count && plan.estimated_rows.value_or(0) == 0)
    plan.estimated_rows = job.source.count_rows(stop);
  if (job.on_plan) job.on_plan(plan);
  tally.estimated_rows = plan.estimated_rows.value_or(0);
  if (!destination->can_start_over()) job.source.settle_schema(stop);
  try {
    copy_units(plan, job, std::move(destination), tally, stop);
  } catch (const SchemaOutgrown&) {
    if (job.commits_as_it_goes || !job.source.settle_schema(stop)) throw;
    copy_units(plan, job, checked_destination(job, stop), tally, stop);
  }
  return plan;
}

}  // namespace tablehaul
