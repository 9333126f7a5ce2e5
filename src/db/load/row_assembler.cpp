#include "db/load/row_assembler.h"

#include <algorithm>

#include "db/load/row_router.h"
#include "db/load/table_writer.h"

namespace tablehaul::loading {
namespace {

constexpr uint32_t kUnknown = UINT32_MAX;
constexpr size_t kLongestStart = 8;

char* put_start(char* out, const std::string& start) {
  std::memcpy(out, start.data(), kLongestStart);  // a string always has room for that
  return out + start.size();
}

}  // namespace

void RowAssembler::clear() {
  bytes_.clear();
  stretches_.clear();
  if (kinds_.size() <= kMostRowKinds) return;
  kinds_.clear();
  kind_numbers_.clear();
  forget_routes();
}

uint32_t RowAssembler::kind_for(const TablePlanner::Route& route, std::string_view presence) {
  RowKind kind{.table = route.table, .layout = route.layout, .presence = std::string(presence)};
  const auto [found, is_new] = kind_numbers_.try_emplace(kind, kinds_.size());
  if (is_new) {
    const size_t columns = route.layout->slots.size() -
                           static_cast<size_t>(std::ranges::count(presence, '0')) +
                           (route.layout->has_mask ? 1 : 0);
    kinds_.push_back({.rows = std::move(kind), .start = session_.row_start(columns)});
  }
  return found->second;
}

void RowAssembler::end_rows(uint32_t kind, uint32_t rows, const char* end) {
  bytes_.set_end(end);
  // A batch size needs to know where each row ends.
  if (stretches_.empty() || stretches_.back().kind != kind || options_.batch_rows)
    stretches_.push_back({.kind = kind, .rows = 0, .end = 0});
  stretches_.back().rows += rows;
  stretches_.back().end = bytes_.size();
}

std::string_view RowAssembler::encoded_mask() {
  if (mask_.count() == 0 || masked_presence_ != presence_) {
    Column text;
    Losses none;
    const ColumnType type = mask_type(session_);
    text.reset_to_repeat(masked_presence_ = presence_, 1);
    Faults faults(text, type.declaration, none);
    mask_.clear();
    session_.encode(type, text, mask_, faults);
  }
  return mask_.bytes.view();
}

// The usual case: one table, and every row whole.
void RowAssembler::add_alike(const TablePlanner::Route& route, size_t rows, const Wire& wire,
                             const std::vector<SlotValues>& values) {
  const uint32_t kind = kind_for(route, {});
  presence_.assign(route.layout->tracked.size(), '1');
  const std::string_view mask = route.layout->has_mask ? encoded_mask() : std::string_view();
  row_start_.clear();
  row_start_.append(kinds_[kind].start);
  const std::vector<uint32_t>& slots = route.layout->slots;
  const auto fields_of = [&](size_t index) -> Interleaver::Fields {
    return {.bytes = wire.bytes.data(),
            .offsets = wire.ends() + values[slots[index]].first,
            .before = index == 0 ? row_start_.view() : ""};
  };
  interleaver_.append(rows, slots.size(), fields_of, mask, bytes_, row_ends_.reset<size_t>(rows));
  end_rows(kind, static_cast<uint32_t>(rows), bytes_.data() + bytes_.size());
}

// For a row in which absent may differ from NULL. Returns false if it has nothing to send.
bool RowAssembler::add_with_presence(const TablePlanner::Route& route, const Wire& wire,
                                     const std::vector<SlotValues>& values) {
  const Layout& layout = *route.layout;
  presence_.clear();
  for (const uint32_t position : layout.tracked) {
    const uint32_t slot = layout.slots[position];
    const std::vector<size_t>& absent = values[slot].absent;
    const size_t place = static_cast<size_t>(next_[slot] - wire.ends()) - values[slot].first;
    size_t& next = next_absent_[slot];
    while (next < absent.size() && absent[next] < place) ++next;
    presence_.push_back(next < absent.size() && absent[next] == place ? '0' : '1');
  }
  const auto absent_count = static_cast<size_t>(std::ranges::count(presence_, '0'));
  if (absent_count == layout.slots.size()) return false;
  const bool omits = absent_count > 0 && !layout.has_mask;
  const uint32_t kind = kind_for(route, omits ? presence_ : std::string_view());
  bytes_.append(kinds_[kind].start);
  for (size_t position = 0, tracked = 0; position < layout.slots.size(); ++position) {
    const size_t* ends = next_[layout.slots[position]]++;
    const bool is_tracked = tracked < layout.tracked.size() && layout.tracked[tracked] == position;
    if (is_tracked && presence_[tracked++] == '0' && omits) continue;
    bytes_.set_end(
        copy_padded(bytes_.room(ends[1] - ends[0]), wire.bytes.data() + ends[0], ends[1] - ends[0]));
  }
  if (layout.has_mask) bytes_.append(encoded_mask());
  end_rows(kind, 1, bytes_.data() + bytes_.size());
  return true;
}

void RowAssembler::add(const std::vector<TablePlanner::Route>& routes, std::span<const uint32_t> route_of_row,
                       const Wire& wire, std::span<const uint32_t> used_slots,
                       const std::vector<SlotValues>& values, std::vector<RowProblem>& problems) {
  const bool has_absent =
      std::ranges::any_of(used_slots, [&](uint32_t slot) { return !values[slot].absent.empty(); });
  if (problems.empty() && !options_.batch_rows &&
      std::ranges::adjacent_find(route_of_row, std::not_equal_to()) == route_of_row.end()) {
    const TablePlanner::Route& route = routes[route_of_row.front()];
    if (!route.layout->slots.empty() && (!has_absent || route.layout->tracked.empty())) {
      add_alike(route, route_of_row.size(), wire, values);
      return;
    }
  }
  std::vector<bool> is_left_out(route_of_row.size());
  for (const RowProblem& problem : problems) is_left_out[problem.row] = true;
  next_.resize(values.size());
  next_absent_.resize(values.size());
  kind_of_route_.resize(routes.size(), kUnknown);
  for (const uint32_t slot : used_slots) {
    next_[slot] = wire.ends() + values[slot].first;
    next_absent_[slot] = 0;
  }
  const size_t** const next = next_.data();
  const char* const bytes = wire.bytes.data();
  for (size_t row = 0; row < route_of_row.size(); ++row) {
    if (route_of_row[row] == RowRouter::kNowhere) continue;
    const TablePlanner::Route& route = routes[route_of_row[row]];
    const Layout& layout = *route.layout;
    const std::span<const uint32_t> slots = layout.slots;
    if (!is_left_out[row] && !slots.empty() && !layout.has_mask && (!has_absent || layout.tracked.empty())) {
      uint32_t& kind = kind_of_route_[route_of_row[row]];
      if (kind == kUnknown) kind = kind_for(route, {});
      char* out = put_start(bytes_.room(wire.bytes.size() + kLongestStart), kinds_[kind].start);
      for (const uint32_t slot : slots) {
        const size_t* ends = next[slot]++;
        out = copy_padded(out, bytes + ends[0], ends[1] - ends[0]);
      }
      end_rows(kind, 1, out);
    } else if (is_left_out[row] || !add_with_presence(route, wire, values)) {
      for (const uint32_t slot : slots) ++next[slot];
      if (!is_left_out[row])
        problems.push_back({.row = row,
                            .reason = "the record has no field that the table takes",
                            .remedy = "Mend or remove the record."});
    }
  }
}

std::pair<uint64_t, uint64_t> RowAssembler::hand_to(BulkSender& sender) {
  uint64_t rows = 0;
  size_t start = 0;
  for (const Stretch& stretch : stretches_) {
    Kind& kind = kinds_[stretch.kind];
    if (kind.queue == nullptr || kind.generation != sender.generation()) {
      kind.queue = &sender.queue_for(kind.rows);
      kind.generation = sender.generation();
    }
    sender.add(*kind.queue, bytes_.view().substr(start, stretch.end - start), stretch.rows);
    start = stretch.end;
    rows += stretch.rows;
  }
  sender.tidy();
  clear();
  return {rows, start};
}

}  // namespace tablehaul::loading
