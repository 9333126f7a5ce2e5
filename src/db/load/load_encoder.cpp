#include "db/load/load_encoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "db/load/column_fitter.h"
#include "db/load/column_types.h"
#include "db/load/row_assembler.h"
#include "db/load/row_router.h"

namespace tablehaul::loading {
namespace {

// How far an attempt at a batch got.
enum class Step : uint8_t { done, needs_turn, changed_a_table };

class LoadEncoder final : public Encoder {
 public:
  LoadEncoder(TablePlanner& planner, BulkSender& sender, const Session& session, const LoadOptions& options,
              Tally& tally)
      : planner_(planner),
        sender_(sender),
        session_(session),
        options_(options),
        tally_(tally),
        router_(planner, sender, session, options),
        fitter_(session, options),
        assembler_(session, options) {
    batch_losses_.allow_as(tally.losses);
  }

  bool add(const Batch& batch, std::vector<RowProblem>& problems) override {
    if (!std::exchange(has_begun_, true) && version_ != planner_.version()) catch_up();
    while (true) {
      problems.clear();
      batch_losses_.reset_counts();
      const Step step = encode(batch, problems);
      if (step == Step::done) break;
      if (step == Step::needs_turn) {
        needs_turn_ = true;
        return false;
      }
      catch_up();
    }
    assembler_.add(router_.routes(), route_of_row_, wire_, used_slots_, values_, problems);
    batch_losses_.move_counts_to(chunk_losses_);
    return true;
  }

  void seal() override {}

  bool take_turn() override {
    has_turn_ = true;
    if (!has_begun_ || (!needs_turn_ && version_ == planner_.version())) return true;
    assembler_.clear();
    chunk_losses_.reset_counts();
    catch_up();
    return false;
  }

  void write() override {
    hand_over();
    chunk_losses_.move_counts_to(tally_.losses);
    has_begun_ = has_turn_ = needs_turn_ = false;
  }

 private:
  // The rows of a batch that share a layout.
  struct Group {
    const Layout* layout;
    std::vector<size_t> rows;
  };

  void catch_up() {
    version_ = planner_.version();
    router_.forget();
    assembler_.forget_routes();
  }

  void hand_over() {
    const auto [rows, bytes] = assembler_.hand_to(sender_);
    tally_.rows += rows;
    tally_.bytes += bytes;
  }

  TableLoad& table_of(size_t row) const { return *router_.routes()[route_of_row_[row]].table; }

  Step encode(const Batch& batch, std::vector<RowProblem>& problems) {
    if (!number_fields(batch) || !router_.route(batch, has_turn_, route_of_row_, problems))
      return Step::needs_turn;
    group_rows();
    if (const Step step = place_new_fields(batch); step != Step::done) return step;
    for (const Group& group : groups_) {
      for (const size_t row : group.layout->unfilled.empty() ? std::span<const size_t>() : group.rows) {
        problems.push_back(
            {.row = row,
             .column = group.layout->unfilled.front(),
             .reason = "the record lacks this field, but the column is NOT NULL and has no default",
             .remedy = "Feed it with --map, or give it a --substitute."});
      }
    }
    count_slot_rows();
    wire_.clear();
    Step worst = Step::done;
    for (const uint32_t slot : used_slots_) {
      const Step step = encode_slot(batch, *slots_[slot], problems);
      if (step == Step::needs_turn) return step;
      worst = std::max(worst, step);
    }
    return worst;
  }

  // Fields that appear late have other places in each lane's batches.
  bool number_fields(const Batch& batch) {
    const size_t opening = planner_.schema().size();
    field_of_column_.resize(opening);
    std::iota(field_of_column_.begin(), field_of_column_.end(), 0);
    for (const Field& field : batch.late_fields) {
      const std::optional<size_t> known = planner_.look_for_field(field.name);
      if (!known && !has_turn_) return false;
      field_of_column_.push_back(known ? *known : planner_.add_field(field));
    }
    column_of_field_.assign(field_of_column_.empty() ? 0 : std::ranges::max(field_of_column_) + 1, nullptr);
    for (size_t index = 0; index < field_of_column_.size(); ++index)
      column_of_field_[field_of_column_[index]] = &batch.columns[index];
    return true;
  }

  void group_rows() {
    groups_.clear();
    std::map<const Layout*, size_t> places;
    size_t place = 0;
    for (size_t row = 0; row < route_of_row_.size(); ++row) {
      if (route_of_row_[row] == RowRouter::kNowhere) continue;
      const Layout* layout = router_.routes()[route_of_row_[row]].layout;
      if (groups_.empty() || groups_[place].layout != layout) {
        place = places.try_emplace(layout, groups_.size()).first->second;
        if (place == groups_.size()) groups_.push_back({.layout = layout});
      }
      groups_[place].rows.push_back(row);
    }
  }

  Step place_new_fields(const Batch& batch) {
    // By the table's first such row, so that the order does not depend on addresses.
    std::vector<std::pair<TableLoad*, std::vector<TablePlanner::Arrival>>> arrivals;
    for (const Group& group : groups_) {
      for (size_t index = 0; index < field_of_column_.size(); ++index) {
        const size_t field = field_of_column_[index];
        if (field < group.layout->knows_field.size() && group.layout->knows_field[field]) continue;
        for (const size_t row : group.rows) {
          if (batch.columns[index].has_mark(row, Mark::absent)) continue;
          if (!has_turn_) return Step::needs_turn;
          auto found = std::ranges::find(arrivals, &table_of(row), &decltype(arrivals)::value_type::first);
          if (found == arrivals.end()) found = arrivals.insert(found, {&table_of(row), {}});
          if (!std::ranges::contains(found->second, field, &TablePlanner::Arrival::field))
            found->second.push_back({.field = field, .values = &batch.columns[index], .row = row});
        }
      }
    }
    for (auto& [table, fields] : arrivals) {
      const size_t opening = planner_.schema().size();
      std::ranges::stable_sort(fields, {}, [&](const TablePlanner::Arrival& arrival) {
        return arrival.field < opening ? 0 : arrival.row + 1;
      });
      planner_.place_fields(*table, fields);
    }
    return arrivals.empty() ? Step::done : Step::changed_a_table;
  }

  void count_slot_rows() {
    for (const uint32_t slot : used_slots_) groups_of_slot_[slot].clear();
    used_slots_.clear();
    for (const Group& group : groups_) {
      for (const uint32_t slot : group.layout->slots) {
        while (slots_.size() <= slot) slots_.push_back(&planner_.slot(slots_.size()));
        if (groups_of_slot_.size() < slots_.size()) groups_of_slot_.resize(slots_.size());
        if (groups_of_slot_[slot].empty()) used_slots_.push_back(slot);
        groups_of_slot_[slot].push_back(&group);
      }
    }
    values_.resize(slots_.size());
  }

  // The rows that use the slot, or none if all do.
  std::span<const size_t> rows_of(const Slot& slot, size_t batch_rows) {
    const std::vector<const Group*>& groups = groups_of_slot_[slot.number];
    size_t count = 0;
    for (const Group* group : groups) count += group->rows.size();
    if (count == batch_rows) return {};
    if (groups.size() == 1) return groups.front()->rows;
    rows_.clear();
    for (const Group* group : groups) rows_.insert(rows_.end(), group->rows.begin(), group->rows.end());
    std::ranges::sort(rows_);
    return rows_;
  }

  Step encode_slot(const Batch& batch, const Slot& slot, std::vector<RowProblem>& problems) {
    const std::span<const size_t> rows = rows_of(slot, batch.rows);
    const auto row_in_batch = [&](size_t row) { return rows.empty() ? row : rows[row]; };
    const Column* given = slot.field < column_of_field_.size() ? column_of_field_[slot.field] : nullptr;
    if (given == nullptr) {
      taken_.reset_to_absent(rows.empty() ? batch.rows : rows.size());
    } else if (!rows.empty()) {
      take_rows(*given, rows, taken_);
    }
    values_[slot.number].first = wire_.count();
    ColumnFitter::Outcome outcome =
        fitter_.fit(given != nullptr && rows.empty() ? *given : taken_, slot, wire_, batch_losses_);
    if (outcome.doubt || !outcome.wider.empty()) {
      if (!has_turn_) return Step::needs_turn;
      if (outcome.doubt) {
        outcome.doubt->row = row_in_batch(outcome.doubt->row);
        give_up_guess(slot, *outcome.doubt, outcome.is_guess_wrong);
        return Step::changed_a_table;
      }
      // Each table's first: the next attempt finds any value that still does not fit.
      std::set<TableLoad*> widened;
      for (auto& [row, type] : outcome.wider) {
        if (widened.insert(&table_of(row_in_batch(row))).second)
          change_type(table_of(row_in_batch(row)), slot, std::move(type));
      }
      return Step::changed_a_table;
    }
    values_[slot.number].absent = std::move(outcome.absent);
    for (RowProblem& problem : outcome.problems) {
      problem.row = row_in_batch(problem.row);
      problems.push_back(std::move(problem));
    }
    return Step::done;
  }

  // Values that have been loaded as numbers or dates would not all get their own spelling back as text, so it
  // is better to start over. Only a source that cannot be read twice has its column changed.
  void give_up_guess(const Slot& slot, const RowProblem& doubt, bool is_guess_wrong) {
    TableLoad& table = table_of(doubt.row);
    hand_over();
    const bool is_sampled = slot.field != kNoField && planner_.is_sampled(slot.field);
    const Kind kind = slot.column.type.type.kind;
    const bool keeps_digits = kind != Kind::float32 && kind != Kind::float64;
    if (is_guess_wrong && !is_sampled && (table.rows == 0 || keeps_digits)) {
      change_type(table, slot, text_type(options_, session_));
      return;
    }
    ValueRefused refusal("a row", doubt.row,
                         fmt::format("column \"{}\": {}{}", doubt.column, doubt.reason,
                                     is_guess_wrong ? ", going by the first rows" : ""),
                         doubt.remedy);
    refusal.is_for_lack_of_evidence = is_sampled;
    throw ValueRefused(refusal);
  }

  void change_type(TableLoad& table, const Slot& slot, ColumnType type) {
    hand_over();
    sender_.flush(table);
    planner_.change_type(table, slot, std::move(type));
  }

  TablePlanner& planner_;
  BulkSender& sender_;
  const Session& session_;
  const LoadOptions& options_;
  Tally& tally_;
  RowRouter router_;
  ColumnFitter fitter_;
  RowAssembler assembler_;

  // Of the chunk.
  uint64_t version_ = 0;
  bool has_begun_ = false;
  bool has_turn_ = false;
  bool needs_turn_ = false;
  Losses chunk_losses_;

  // Of the batch.
  Losses batch_losses_;
  std::vector<size_t> field_of_column_;
  std::vector<const Column*> column_of_field_;
  std::vector<uint32_t> route_of_row_;
  std::vector<Group> groups_;
  std::vector<uint32_t> used_slots_;
  Wire wire_;
  Column taken_;
  std::vector<size_t> rows_;

  // By slot number.
  std::vector<const Slot*> slots_;
  std::vector<std::vector<const Group*>> groups_of_slot_;
  std::vector<SlotValues> values_;
};

}  // namespace

std::unique_ptr<Encoder> make_load_encoder(TablePlanner& planner, BulkSender& sender, const Session& session,
                                           const LoadOptions& options, Tally& tally) {
  return std::make_unique<LoadEncoder>(planner, sender, session, options, tally);
}

}  // namespace tablehaul::loading
