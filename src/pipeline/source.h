#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "pipeline/rejects.h"
#include "table/batch.h"
#include "table/losses.h"
#include "table/row_window.h"

namespace tablehaul {

// A piece of the work that can be read without the others.
struct Unit {
  size_t index = 0;
  std::string statement;         // the SQL that reads it, if any does
  bool has_open_fields = false;  // records name their own fields, so any may bring one that the schema lacks
  std::optional<std::pair<size_t, size_t>> files;  // from and before, if not all; such units may run at once
};

struct Plan {
  std::vector<Unit> units;
  std::string consistency;  // the view of the source that the rows come from, such as "snapshot"
  std::optional<uint64_t> estimated_rows;
  NamedValues details;            // how files are written, for people to read
  std::vector<ObjectInfo> files;  // if each can be read without the others
};

// A row does not fit a schema that was taken from the first rows. See Source::settle_schema.
class SchemaOutgrown : public Error {
 public:
  using Error::Error;
};

// One lane's share of a Reader: a run of whole rows.
class Chunk {
 public:
  virtual ~Chunk() = default;

  // Serial. Takes about `target` bytes of the reader's next rows, and returns their size. Returns nothing
  // only once the source has confirmed that every row was delivered; any other ending throws.
  virtual std::optional<size_t> read(size_t target) = 0;

  // Parallel. Converts the next few of those rows, and returns false when none are left.
  virtual bool decode(Batch& batch) = 0;

  // Makes `decode` start again from the first row that `read` took.
  virtual void rewind() = 0;

  // Serial, in the order of reading, before the rows are written.
  virtual void settle() {}

  // Where a row of the last batch is, and its bytes if the source has any.
  virtual Reject origin_of(size_t row) const = 0;

  // Rows that `decode` has left out. Whoever reads the chunk may add more, and must empty it.
  std::vector<Reject> rejected;
};

// One unit being read. Destroying it early cancels the read.
class Reader {
 public:
  virtual ~Reader() = default;

  virtual const Schema& schema() const = 0;
  virtual std::unique_ptr<Chunk> make_chunk(Losses& losses) = 0;

  // Before the first chunk. Files take their window when they are opened.
  virtual void limit_to(const RowWindow& /*window*/) {}
};

// For each field, the type of the column that awaits it, if there is one.
using TypesWanted = std::function<std::vector<std::optional<Type>>(const Schema&)>;

class Source {
 public:
  virtual ~Source() = default;

  // Names the source, without secrets.
  virtual std::string describe() const = 0;

  // Before `plan`, for a destination that has types of its own. Text that has no declared type then stays
  // text, with a guess at its type in the schema, and fields that appear late are handed over as they come.
  virtual void leave_text_to(const TypesWanted& /*wanted*/) {}

  // Reads no rows and changes nothing.
  virtual Plan plan(const std::stop_token& stop) = 0;

  // After a `plan` without an estimate: counts the rows, if that can be done without using them up and costs
  // little.
  virtual std::optional<uint64_t> count_rows(const std::stop_token& /*stop*/) { return std::nullopt; }

  // When `stop` fires, any wait in this call or in the reader ends with an error.
  virtual std::unique_ptr<Reader> open(const Unit& unit, const std::stop_token& stop) = 0;

  // Looks at every row, so that the schema cannot be outgrown. Returns false if it never could be, or if the
  // rows cannot be read twice. Otherwise units start from their first row when they are opened again.
  virtual bool settle_schema(const std::stop_token& /*stop*/) { return false; }
};

}  // namespace tablehaul
