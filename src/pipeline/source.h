#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "table/batch.h"
#include "table/losses.h"

namespace tablehaul {

// A piece of the work that can be read without the others.
struct Unit {
  size_t index = 0;
  std::string statement;  // the SQL that reads it
};

struct Plan {
  std::vector<Unit> units;
  std::string consistency;  // the view of the source that the rows come from, such as "snapshot"
  std::optional<uint64_t> estimated_rows;
};

// One lane's share of a Reader: a run of whole rows.
class Chunk {
 public:
  virtual ~Chunk() = default;

  // Serial. Takes the reader's next rows and returns their size. Returns nothing only once the source has
  // confirmed that every row was delivered; any other ending throws.
  virtual std::optional<size_t> read() = 0;

  // Parallel. Converts the next few of those rows, and returns false when none are left.
  virtual bool decode(Batch& batch) = 0;
};

// One unit being read. Destroying it early cancels the read.
class Reader {
 public:
  virtual ~Reader() = default;

  virtual const Schema& schema() const = 0;
  virtual std::unique_ptr<Chunk> make_chunk(Losses& losses) = 0;
};

class Source {
 public:
  virtual ~Source() = default;

  // Names the source, without secrets.
  virtual std::string describe() const = 0;

  // Reads no rows and changes nothing.
  virtual Plan plan(const std::stop_token& stop) = 0;

  // When `stop` fires, any wait in this call or in the reader ends with an error.
  virtual std::unique_ptr<Reader> open(const Unit& unit, const std::stop_token& stop) = 0;
};

}  // namespace tablehaul
