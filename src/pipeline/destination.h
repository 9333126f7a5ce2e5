#pragma once

#include <atomic>
#include <memory>
#include <stop_token>
#include <string>

#include "pipeline/source.h"

namespace tablehaul {

enum class Mode : uint8_t { create, append, replace, upsert };

// What a run has done so far. Any thread may read or add to it.
struct Tally {
  std::atomic<uint64_t> rows{0};
  std::atomic<uint64_t> bytes{0};  // as stored
  std::atomic<uint64_t> parts{0};
  std::atomic<uint64_t> estimated_rows{0};  // 0 if unknown
  Losses losses;
  // Nanoseconds that lanes have spent on each step, which show what limits the run.
  std::atomic<uint64_t> reading{0};
  std::atomic<uint64_t> working{0};
  std::atomic<uint64_t> writing{0};

  void reset() {
    rows = bytes = parts = 0;
    losses.reset_counts();
  }
};

// One lane's share of a Writer. For each chunk: `add` its batches, `seal`, and `write`.
class Encoder {
 public:
  virtual ~Encoder() = default;

  // Parallel. It leaves out the rows that it adds to `problems`. It returns false if it cannot go on before
  // the chunk's turn.
  virtual bool add(const Batch& batch, std::vector<RowProblem>& problems) = 0;
  virtual void seal() = 0;

  // Serial, before `write`. Returns false if it has dropped what was added, which must be added again now.
  virtual bool take_turn() { return true; }

  // Serial, in the order of the rows.
  virtual void write() = 0;
};

// One unit being written. Destroying it before `finish` abandons what is unfinished.
class Writer {
 public:
  virtual ~Writer() = default;

  virtual std::unique_ptr<Encoder> make_encoder() = 0;
  virtual void finish() = 0;
};

// The schema must outlive the writer.
using MakeWriter = std::function<std::unique_ptr<Writer>(const Schema&)>;

// Nothing counts as written before `commit`. Destroying a destination without it removes what the run wrote.
class Destination {
 public:
  virtual ~Destination() = default;

  virtual std::string describe() const = 0;

  // False for a pipe, where what is written cannot be taken back.
  virtual bool can_start_over() const { return true; }

  // Refuses a destination that the mode does not allow. Changes nothing.
  virtual void check(const std::stop_token& stop) = 0;

  // After `check`. Set for tables; see Source::leave_text_to.
  virtual TypesWanted types_wanted() const { return nullptr; }

  // After `check`. Fails now, before any row is read, if the destination cannot be written.
  virtual void begin(const std::stop_token& stop) = 0;

  virtual std::unique_ptr<Writer> open(const Unit& unit, const Schema& schema, Tally& tally,
                                       const std::stop_token& stop) = 0;

  virtual void commit(const Plan& plan) = 0;
};

}  // namespace tablehaul
