#include "job/transfer.h"

#include <fmt/format.h>

#include "base/system.h"
#include "job/copy.h"
#include "job/retries.h"

namespace tablehaul {
namespace {

double in_seconds(uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

std::string why_one_unit(const std::string& reason) {
  return "it is one unit, which restarts whole, since " + reason;
}

void add(const Tally& part, Tally& total) {
  total.rows += part.rows;
  total.bytes += part.bytes;
}

}  // namespace

UnitRecord record_of(const Tally& tally, const Rejects& rejects, const MemoryBudget& budget, double start) {
  return {.rows = tally.rows,
          .bytes = tally.bytes,
          .parts = tally.parts,
          .rejects = rejects.count(),
          .counts = tally.losses.counts(),
          .start = start,
          .end = seconds_now(),
          .reading = in_seconds(tally.reading),
          .working = in_seconds(tally.working) / budget.threads,
          .writing = in_seconds(tally.writing)};
}

bool Transfer::start(Start how) {
  is_committed_ = false;
  only_record_.reset();
  // Another process may store its plan between our look and our own.
  for (look_again(); !resume(how); look_again()) {
    if (options_.before) {
      options_.before();
      look_again();
    }
    if (!draw_up() && how == Start::only_if_split) return false;
    try {
      if (store()) break;
    } catch (const loading::StageCannotBeShared& obstacle) {
      options_.note(why_one_unit(obstacle.what()) +
                    "; create the table first, or give --schema or --default-type");
      plan_.division = {};
      if (how == Start::only_if_split) return false;
      if (store()) break;
    }
    origin_.release(/*keeps_view=*/false);
  }
  origin_.release(/*keeps_view=*/!plan_.division.outlives_run);
  return true;
}

void Transfer::look_again() {
  origin_.look_again();
  landing_.look_again();
}

const TablePlan& Transfer::rehearse() {
  draw_up();
  return plan_;
}

std::map<std::string, std::string> Transfer::records(bool wants_texts) const {
  return landing_.journal().read_all(record_prefix(plan_), wants_texts);
}

bool Transfer::resume(Start how) {
  const std::optional<std::string> text = landing_.journal().read(kPlanRecord);
  if (!text && how == Start::join)
    throw Error(Cause::missing, landing_.describe() + " has no plan", "Run tablehaul plan first.");
  if (!text) return false;
  plan_ = from_text<TablePlan>(*text, landing_.describe());
  const bool restarts = std::exchange(options_.restarts, false);
  is_committed_ = landing_.is_committed(plan_);
  // Within a round, a table is loaded once, whatever has been edited since.
  if (is_committed_ && !restarts && plan_.round == options_.round &&
      (!plan_.round.empty() || plan_.options == options_.fingerprints)) {
    options_.note("an earlier run has committed every row");
    return true;
  }
  const size_t done = is_committed_ || restarts ? 0 : records(/*wants_texts=*/false).size();
  std::optional<std::string> why;
  if (is_committed_ || restarts) {
    why = "";
  } else if (!landing_.is_intact(plan_)) {
    why = "what the earlier run wrote is gone";
  } else if (!plan_.division.outlives_run && done < plan_.division.units) {
    why = "the earlier run's snapshot ended with it; under --consistency per-range it would resume";
  } else if (plan_.round != options_.round) {
    why = "the unfinished copy was not part of this run";
  } else {
    why = change_since(plan_);
    if (why && (done > 0 || how == Start::join))
      throw Error(Cause::conflict,
                  fmt::format("{} has an unfinished copy, and {}", landing_.describe(), *why),
                  "Pass --restart to begin again.");
  }
  if (!why) {
    if (how != Start::join)
      options_.note(plan_.division.units == 1 && done == 0
                        ? "restarting whole, since it is one unit"
                        : fmt::format("resuming with {} of {} done", format_count(done),
                                      format_count(plan_.division.units, "unit")));
    return true;
  }
  if (how == Start::join)
    throw Error(Cause::conflict,
                fmt::format("the plan for {} cannot be used: {}", landing_.describe(),
                            why->empty() ? "it is an old one" : *why),
                "Run tablehaul plan again.");
  if (!why->empty()) options_.note("restarting whole, since " + *why);
  close();
  is_committed_ = false;
  return false;
}

std::optional<std::string> Transfer::change_since(const TablePlan& stored) {
  std::map<std::string, std::string> both = stored.options;
  both.insert(options_.fingerprints.begin(), options_.fingerprints.end());
  for (const auto& [name, value] : both) {
    if (!stored.options.contains(name) || !options_.fingerprints.contains(name) ||
        options_.fingerprints.at(name) != value)
      return name + " has changed";
  }
  check_destination(stored.from);
  if (options_.is_incremental && options_.mode != Mode::replace && landing_.watermark() != stored.from)
    return "its watermark has changed";
  if (stored.division.units == 1) return std::nullopt;
  if (origin_.state() != stored.source_state)
    return stored.division.column.empty() ? "the source's files have changed"
                                          : "the source's columns have changed";
  if (landing_.state() != stored.destination_state) return "the destination's columns have changed";
  return std::nullopt;
}

void Transfer::check_destination(const Watermark& from) {
  // Rows that no watermark covers would be copied again.
  const bool is_first = options_.is_incremental && options_.mode == Mode::append && from.column.empty();
  try {
    origin_.leave_text_to(
        landing_.check(is_first ? Mode::create : options_.mode, !options_.splits && !is_first));
  } catch (const Error& refusal) {
    if (!is_first || refusal.cause() != Cause::conflict) throw;
    throw Error(Cause::conflict, fmt::format("{}, but has no watermark", refusal.what()),
                "Copy once with --mode replace, which sets one.");
  }
}

// Returns whether there are several units.
bool Transfer::draw_up() {
  plan_ = {.id = unique_id(), .round = options_.round, .options = options_.fingerprints};
  if (options_.is_incremental && options_.mode != Mode::replace) plan_.from = landing_.watermark();
  std::optional<std::string> why = options_.splits ? landing_.obstacle() : std::nullopt;
  if (why && options_.round.empty() && !options_.is_incremental) {
    options_.note(why_one_unit(*why));
    return false;
  }
  check_destination(plan_.from);
  origin_.find_watermark(plan_);
  if (options_.splits && !why) why = origin_.divide(plan_);
  if (why) options_.note(why_one_unit(*why));
  if (plan_.division.units == 1) return false;
  plan_.source_state = origin_.state();
  plan_.destination_state = landing_.state();
  return true;
}

bool Transfer::store() {
  is_ours_ = landing_.open(plan_, std::bind_front(&Transfer::rehearse_with, this));
  if (!is_ours_ || !options_.is_incremental || options_.mode == Mode::replace ||
      landing_.watermark() == plan_.from)
    return is_ours_;
  close();  // another run has come and gone since we looked
  return false;
}

void Transfer::rehearse_with(const MakeDestination& make_destination) {
  Rejects none;
  Ties ties;
  Tally tally;
  const std::unique_ptr<Source> source = origin_.source_for(plan_, std::nullopt, none, ties);
  run_copy({.source = *source,
            .make_destination = make_destination,
            .rejects = none,
            .rules = options_.rules,
            .replaces = false,
            .budget = slots_.share()},
           tally, stop_);
}

void Transfer::run(const std::function<bool(size_t)>& is_mine) {
  if (is_committed_) return;
  const std::map<std::string, std::string> done =
      is_ours_ ? std::map<std::string, std::string>() : records(/*wants_texts=*/false);
  std::vector<size_t> units;
  for (size_t unit = 0; unit < plan_.division.units; ++unit) {
    if (is_mine(unit) && !done.contains(record_name(plan_, unit))) units.push_back(unit);
  }
  ChildStop all(stop_);
  std::exception_ptr failure;
  std::atomic<bool> has_failed{false};
  for_each_at_once(units.size(), slots_.count(), [&](size_t turn) {
    const std::scoped_lock slot(slots_);
    try {
      bool is_retry = false;
      with_retries(
          [&] {
            // A commit whose answer was lost may have gone through.
            if (has_failed ||
                (std::exchange(is_retry, true) && landing_.journal().read(record_name(plan_, units[turn]))))
              return;
            run_unit(units[turn], all.source.get_token());
          },
          options_.note, all.source.get_token());
    } catch (...) {
      if (!has_failed.exchange(true)) failure = std::current_exception();
      // Otherwise the units that are under way are worth finishing.
      if (!plan_.division.outlives_run) all.source.request_stop();
    }
  });
  origin_.release(/*keeps_view=*/false);
  if (failure) std::rethrow_exception(failure);
}

void Transfer::run_unit(size_t unit, const std::stop_token& stop) {
  const auto tally = [&] {
    const std::scoped_lock lock(mutex_);
    return running_.emplace(running_.end());
  }();
  for (const Loss loss : options_.allowed_losses) tally->losses.allow(loss);
  const auto end = [&](bool counts) {
    const std::scoped_lock lock(mutex_);
    if (counts) add(*tally, finished_);
    running_.erase(tally);
  };
  try {
    const bool is_whole = plan_.division.units == 1;
    Rejects rejects = options_.make_rejects(is_whole ? std::nullopt : std::optional(unit));
    Ties ties;
    MemoryBudget budget = slots_.share();
    budget.makes_row_groups = options_.makes_row_groups;
    const std::unique_ptr<Source> source = origin_.source_for(plan_, unit, rejects, ties);
    std::string consistency;
    std::optional<UnitRecord> stored;
    const auto record = [&, start = seconds_now()] {
      UnitRecord done = record_of(*tally, rejects, budget, start);
      done.consistency = consistency;
      done.tie_columns = ties.columns;
      done.ties = ties.found;
      return done;
    };
    run_copy({.source = *source,
              .make_destination = [&] { return landing_.unit(plan_, unit, budget, record, stored); },
              .rejects = rejects,
              .rules = options_.rules,
              .replaces = options_.mode == Mode::replace,
              .budget = budget,
              .window = options_.window,
              .on_plan = [&](const Plan& own) { consistency = own.consistency; }},
             *tally, stop);
    if (is_whole) only_record_ = std::move(stored);
  } catch (...) {
    end(/*counts=*/false);
    throw_if_stopped(stop);
    // Another worker was first with it.
    if (landing_.journal().read(record_name(plan_, unit)) || landing_.is_committed(plan_)) return;
    throw;
  }
  end(/*counts=*/true);
}

std::vector<UnitRecord> Transfer::finished_units() {
  if (const std::optional<UnitRecord> only = std::exchange(only_record_, std::nullopt)) return {*only};
  const std::map<std::string, std::string> texts = records(/*wants_texts=*/true);
  std::vector<UnitRecord> units;
  for (size_t unit = 0; unit < plan_.division.units; ++unit) {
    if (const auto text = texts.find(record_name(plan_, unit)); text != texts.end())
      units.push_back(from_text<UnitRecord>(text->second, landing_.describe()));
  }
  return units;
}

std::optional<Error> Transfer::refusal_of(const std::vector<UnitRecord>& units) const {
  if (units.size() < plan_.division.units)
    return Error(Cause::missing,
                 fmt::format("only {} of {} for {} are done", format_count(units.size()),
                             format_count(plan_.division.units, "unit"), landing_.describe()),
                 "Run the rest first. If another run has finished them, there is nothing to do.");
  uint64_t rejects = 0;
  for (const UnitRecord& unit : units) rejects += unit.rejects;
  if (rejects > options_.most_rejects)
    return Error(Cause::value,
                 fmt::format("the units have rejected {}, which is more than --max-rejects",
                             format_count(rejects, "row")),
                 "Raise it, or mend the rows and pass --restart.");
  return std::nullopt;
}

std::vector<UnitRecord> Transfer::commit() {
  std::vector<UnitRecord> units;
  with_retries(
      [&] {
        units = finished_units();
        if (is_committed_) return;
        const std::optional<Error> refusal = refusal_of(units);
        if (!refusal) {
          landing_.commit(plan_, units, std::bind_front(&Transfer::rehearse_with, this));
        } else if (!landing_.is_committed(plan_)) {
          throw Error(*refusal);
        }
      },
      options_.note, stop_);
  is_committed_ = true;
  return units;
}

void Transfer::close_if_committed() {
  const std::optional<std::string> text = landing_.journal().read(kPlanRecord);
  if (!text) return;
  plan_ = from_text<TablePlan>(*text, landing_.describe());
  if (landing_.is_committed(plan_)) close();
}

void Transfer::give_up() {
  try {
    if (is_ours_ && !is_committed_ &&
        (!plan_.division.outlives_run || records(/*wants_texts=*/false).empty()) &&
        !landing_.is_committed(plan_))
      close();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next run removes it
  }
}

void Transfer::add_progress(Tally& total) const {
  const std::scoped_lock lock(mutex_);
  add(finished_, total);
  for (const Tally& tally : running_) add(tally, total);
}

}  // namespace tablehaul
