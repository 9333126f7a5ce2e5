// A plan of one unit is an ordinary load, whose transaction also writes its record. With more, each unit
// loads a stage that they share, again with its record, and one last transaction publishes that.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "db/load/table_pattern.h"
#include "job/landing.h"
#include "table/value_hash.h"

namespace tablehaul {
namespace {

using namespace loading;

constexpr const char* kWatermarkRecord = "watermark";

// Whose records they are in the journal.
std::string scope_of(const Session& session, const TableName& name) {
  return session.traits().ignores_case ? fold_case(name.table) : name.table;
}

// A load that owns what a Destination only refers to.
class OwnLoad final : public Destination {
 public:
  using Finish = std::function<void(Session&, const LoadReport&)>;

  OwnLoad(Load load, const Finish& finish, std::function<void(const LoadReport&)> on_commit)
      : load_(std::move(load)), on_commit_(std::move(on_commit)) {
    load_.before_commit = [this, finish](Session& session) { finish(session, report_); };
  }

  std::string describe() const override { return inner_->describe(); }
  void check(const std::stop_token& stop) override { inner_->check(stop); }
  TypesWanted types_wanted() const override { return inner_->types_wanted(); }
  void begin(const std::stop_token& stop) override { inner_->begin(stop); }
  std::unique_ptr<Writer> open(const Unit& unit, const Schema& schema, Tally& tally,
                               const std::stop_token& stop) override {
    return inner_->open(unit, schema, tally, stop);
  }
  void commit(const Plan& plan) override {
    inner_->commit(plan);
    on_commit_(report_);
  }

 private:
  Load load_;
  std::function<void(const LoadReport&)> on_commit_;
  LoadReport report_;
  std::unique_ptr<Destination> inner_ = make_load_destination(load_, report_);
};

class TableLanding final : public Landing {
 public:
  TableLanding(Load load, std::shared_ptr<SharedSession> shared, LoadReport& report, std::stop_token stop)
      : load_(std::move(load)),
        shared_(std::move(shared)),
        report_(report),
        stop_(std::move(stop)),
        pattern_(load_.options.into) {}

  std::string describe() const override {
    return fmt::format("{} in {}", fmt::join(load_.options.into, "."), load_.database);
  }

  DatabaseJournal& journal() override {
    std::call_once(has_journal_, [&] {
      const TableName name = is_routed()
                                 ? TableName{.table = fmt::to_string(fmt::join(load_.options.into, "."))}
                                 : target().name;
      schema_ = name.schema;
      journal_.emplace(shared_, schema_,
                       shared_->get([&](Session& session) { return scope_of(session, name); }));
    });
    return *journal_;  // NOLINT(bugprone-unchecked-optional-access): set just above
  }

  void look_again() override { target_.reset(); }

  // That of a table which has since been dropped or emptied would leave the old rows out.
  Watermark watermark() override {
    const std::optional<std::string> text = journal().read(kWatermarkRecord);
    return text && !is_empty() ? from_text<Watermark>(*text, describe()) : Watermark();
  }

  bool is_empty() override {
    if (is_routed()) return false;
    const TargetTable table = describe_target();
    return !table.exists || !shared_->get([&](Session& session) {
      return session.probe("SELECT 1 FROM " + session.quote(table.name));
    });
  }

  TypesWanted check(Mode mode, bool is_one_unit) override {
    load_.options.mode = mode;
    if (load_.options.commits_batches || load_.options.creates_external() ||
        (!is_routed() && target().is_external))
      throw Error(Cause::usage,
                  "--commit-batches and external tables cannot be part of a job or an incremental copy",
                  "Load that table with tablehaul copy.");
    if (is_one_unit) return nullptr;
    LoadReport unused;
    const std::unique_ptr<Destination> destination = make_load_destination(load_, unused);
    destination->check(stop_);
    return destination->types_wanted();
  }

  std::optional<std::string> obstacle() override {
    if (is_routed() || load_.options.drifts) return "its rows may add tables or columns";
    if (load_.options.commits_batches || load_.options.creates_external() || target().is_external)
      return "it is not loaded in one transaction";
    if (shared_->get([](Session& session) { return session.traits().has_one_writer; }))
      return "its destination is loaded over one connection";
    return std::nullopt;
  }

  std::string state() override {
    std::string columns;
    for (const TargetColumn& column : target().columns)
      columns += fmt::format("{:?} {} {},", column.name, column.type.declaration, column.has_default);
    return fingerprint(columns);
  }

  bool open(const TablePlan& plan, const Rehearse& rehearse) override {
    if (plan.division.units == 1) return journal().create(kPlanRecord, to_text(plan));
    journal();
    try {
      rehearse([&] {
        return make(load_for(plan, Load::Step::make_stage), [&](Session& session, const LoadReport&) {
          shared_->has_journal(schema_, /*creates=*/true);
          journal().insert(session, kPlanRecord, to_text(plan));
        });
      });
      return true;
    } catch (const Error&) {
      const std::optional<std::string> found = journal().read(kPlanRecord);
      if (!found) throw;
      return found == to_text(plan);
    }
  }

  bool is_intact(const TablePlan& plan) override {
    return plan.division.units == 1 ||
           shared_->get([&](Session& session) { return session.describe(stage_of(plan)).exists; });
  }

  std::unique_ptr<Destination> unit(const TablePlan& plan, size_t index, const MemoryBudget& budget,
                                    std::function<UnitRecord()> record,
                                    std::optional<UnitRecord>& stored) override {
    const bool is_whole = plan.division.units == 1;
    Load load = load_for(plan, is_whole ? Load::Step::whole : Load::Step::fill_stage);
    load.options.budget = budget;
    return make(std::move(load), [=, this, &plan, &stored](Session& session, const LoadReport& report) {
      UnitRecord done = record();
      for (const SchemaChange& change : report.changes)
        done.changes.push_back(fmt::format("{}.{}: {} to {}", change.table, change.column,
                                           change.from.empty() ? "new" : change.from, change.to));
      hold(session, plan);
      journal().insert(session, record_name(plan, index), to_text(done));
      if (is_whole) record_commit(session, plan, {&done, 1});
      stored = std::move(done);
    });
  }

  bool is_committed(const TablePlan& plan) override { return journal().read(commit_name(plan)).has_value(); }

  void commit(const TablePlan& plan, const std::vector<UnitRecord>& units,
              const Rehearse& rehearse) override {
    if (plan.division.units == 1 || is_committed(plan)) return;
    Load load = load_for(plan, Load::Step::publish_stage);
    for (const UnitRecord& done : units) load.staged_rows += done.rows;
    rehearse([&] {
      return make(load, [&](Session& session, const LoadReport&) {
        hold(session, plan);
        record_commit(session, plan, units);
      });
    });
  }

  void close(const TablePlan& plan) override {
    const DatabaseJournal& records = journal();
    const bool has_stage = plan.division.units > 1 && is_intact(plan);
    shared_->use([&](Session& session) {
      session.begin(Mode::append);
      // In the order in which a unit takes its locks.
      if (has_stage) session.run("DROP TABLE " + session.quote(stage_of(plan)));
      records.erase_if_holds(session, kPlanRecord, plan.id);
      records.erase_all(session, plan.id);
      session.commit();
    });
  }

 private:
  bool is_routed() const { return !pattern_.fields().empty(); }
  static std::string commit_name(const TablePlan& plan) { return plan.id + "-commit"; }
  TableName stage_of(const TablePlan& plan) const {
    return {.schema = schema_, .table = fmt::format("{}{}_units", kOwnPrefix, plan.id)};
  }

  const TargetTable& target() { return target_ ? *target_ : target_.emplace(describe_target()); }

  TargetTable describe_target() const {
    TableName name = pattern_.name_for({});
    name.table = load_.options.fold(name.table);
    return shared_->get([&](Session& session) { return session.describe(name); });
  }

  Load load_for(const TablePlan& plan, Load::Step step) const {
    Load load = load_;
    load.step = step;
    if (step == Load::Step::whole) return load;
    load.options.connections = 1;
    load.options.shared_stage = stage_of(plan).table;
    return load;
  }

  std::unique_ptr<Destination> make(Load load, const OwnLoad::Finish& finish) {
    return std::make_unique<OwnLoad>(std::move(load), finish, [this](const LoadReport& report) {
      const std::scoped_lock lock(mutex_);
      report_.tables = report.tables;
      report_.changes = report.changes;
      for (const std::string& note : report.notes) {
        if (!std::ranges::contains(report_.notes, note)) report_.notes.push_back(note);
      }
    });
  }

  // Once a plan is closed, nothing is left to show that its rows have been loaded.
  void hold(Session& session, const TablePlan& plan) {
    if (!journal().hold(session, kPlanRecord, plan.id))
      throw Error(Cause::conflict,
                  fmt::format("another run has finished or restarted the load of {}", describe()));
  }

  void record_commit(Session& session, const TablePlan& plan, std::span<const UnitRecord> units) {
    journal().insert(session, commit_name(plan), "{}");
    if (plan.to.column.empty() && (load_.options.mode == Mode::append || load_.options.mode == Mode::upsert))
      return;
    journal().erase(session, kWatermarkRecord);
    if (!plan.to.column.empty())
      journal().insert(session, kWatermarkRecord, to_text(reached_by(plan, units)));
  }

  Load load_;
  std::shared_ptr<SharedSession> shared_;
  LoadReport& report_;
  std::stop_token stop_;
  TablePattern pattern_;
  std::optional<TargetTable> target_;
  std::once_flag has_journal_;
  std::string schema_;
  std::optional<DatabaseJournal> journal_;
  std::mutex mutex_;  // guards the report
};

}  // namespace

void forget_watermark(Session& session, const LoadOptions& options) {
  const TablePattern pattern(options.into);
  if (session.is_dry() || !pattern.fields().empty()) return;
  TableName name = pattern.name_for({});
  if (!session.describe(journal_in(name.schema)).exists) return;
  name.table = options.fold(name.table);
  name = session.describe(name).name;
  DatabaseJournal(nullptr, name.schema, scope_of(session, name)).erase(session, kWatermarkRecord);
}

std::unique_ptr<Landing> make_table_landing(Load load, std::shared_ptr<SharedSession> shared,
                                            LoadReport& report, std::stop_token stop) {
  return std::make_unique<TableLanding>(std::move(load), std::move(shared), report, std::move(stop));
}

}  // namespace tablehaul
