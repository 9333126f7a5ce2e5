#pragma once

#include <map>

#include "db/load/bulk_sender.h"
#include "db/load/table_planner.h"
#include "table/interleaver.h"

namespace tablehaul::loading {

// Where one slot's values are, for the rows of a batch that use it.
struct SlotValues {
  size_t first = 0;            // in the wire
  std::vector<size_t> absent;  // by their place among those values
};

// Puts a chunk's rows together from encoded columns, and keeps them until they are handed to the sender.
class RowAssembler {
 public:
  RowAssembler(const Session& session, const LoadOptions& options) : session_(session), options_(options) {}

  // Adds the rows of a batch, but for those with `problems`, to which it adds any that have nothing to send.
  // `values` is by slot number, and holds at least those in `used_slots`.
  void add(const std::vector<TablePlanner::Route>& routes, std::span<const uint32_t> route_of_row,
           const Wire& wire, std::span<const uint32_t> used_slots, const std::vector<SlotValues>& values,
           std::vector<RowProblem>& problems);

  // Returns the rows and bytes that it held.
  std::pair<uint64_t, uint64_t> hand_to(BulkSender& sender);
  void clear();
  // Once the routes have other places.
  void forget_routes() { kind_of_route_.clear(); }

 private:
  // Rows of one kind that follow each other.
  struct Stretch {
    uint32_t kind;
    uint32_t rows;
    size_t end;
  };

  struct Kind {
    RowKind rows;
    std::string start;
    BulkSender::Queue* queue = nullptr;
    uint64_t generation = 0;  // of the sender, when it gave that queue
  };

  void add_alike(const TablePlanner::Route& route, size_t rows, const Wire& wire,
                 const std::vector<SlotValues>& values);
  bool add_with_presence(const TablePlanner::Route& route, const Wire& wire,
                         const std::vector<SlotValues>& values);
  uint32_t kind_for(const TablePlanner::Route& route, std::string_view presence);
  void end_rows(uint32_t kind, uint32_t rows, const char* end);
  std::string_view encoded_mask();

  const Session& session_;
  const LoadOptions& options_;
  Buffer bytes_;
  std::vector<Stretch> stretches_;
  std::vector<Kind> kinds_;
  std::map<RowKind, uint32_t> kind_numbers_;
  std::vector<uint32_t> kind_of_route_;  // for rows that omit nothing
  std::vector<const size_t*> next_;      // by slot: the start of its next value, among the wire's ends
  std::vector<size_t> next_absent_;      // by slot: the next entry of its absent rows
  std::string presence_;
  std::string masked_presence_;  // that `mask_` was encoded from
  Wire mask_;
  Interleaver interleaver_;
  Buffer row_start_;
  Buffer row_ends_;
};

}  // namespace tablehaul::loading
