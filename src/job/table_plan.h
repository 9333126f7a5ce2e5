#pragma once

// What is stored at a destination so that any process can carry a copy on. docs/resuming.md describes the
// formats.

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace tablehaul {

// How far incremental copies have got.
struct Watermark {
  std::string column;  // empty if there is no watermark
  std::string source;  // a fingerprint of the table and its condition
  std::string value;   // as Catalog has it
  uint64_t value_hash = 0;
  std::vector<std::string> key;  // the table's, by which a row is known even if it has changed
  std::string columns;           // a fingerprint of those that `ties` cover
  std::vector<uint64_t> ties;    // the hashes of the rows that were copied with just that value

  bool operator==(const Watermark&) const = default;
};

// How the source is cut into units.
struct Division {
  std::string column;               // empty for files
  std::vector<std::string> bounds;  // values of that column, or else positions of files
  size_t units = 1;
  std::string consistency;
  bool outlives_run = true;  // false if units depend on a view that only the planning process holds
};

struct TablePlan {
  std::string id;
  std::string round;                           // of its job, if it has one
  std::map<std::string, std::string> options;  // as fingerprints, so that no secret is stored
  std::string source_state;
  std::string destination_state;
  Division division;
  Watermark from;
  Watermark to;  // its ties come from the units
};

struct UnitRecord {
  uint64_t rows = 0;
  uint64_t bytes = 0;
  uint64_t parts = 0;
  uint64_t rejects = 0;
  std::vector<uint64_t> counts;  // of Losses
  std::string consistency;
  double start = 0;
  double end = 0;
  // Seconds; `working` is for each thread.
  double reading = 0;
  double working = 0;
  double writing = 0;
  std::string manifest;              // of its parts
  std::vector<std::string> changes;  // of the table's columns
  std::string tie_columns;
  std::vector<uint64_t> ties;
};

// Refuses more ties than a watermark can hold.
void check_tie_count(size_t count, const std::string& column);

// The plan's new watermark, with the units' ties.
Watermark reached_by(const TablePlan& plan, std::span<const UnitRecord> units);

// The view of the source that all the rows come from. A single unit has found that out for itself.
std::string consistency_of(const TablePlan& plan, std::span<const UnitRecord> units);

// A table that has been committed, in the journal of its job.
struct TableRecord {
  std::string round;
  std::string options;  // one fingerprint
  std::string consistency;
  std::vector<UnitRecord> units;  // without manifests and ties
  std::string verification;
  std::string files;        // a fingerprint of the source's, if it is files
  bool awaits_sql = false;  // that is to run after it
};

struct SourceTable {
  std::string schema;
  std::string name;
  uint64_t bytes = 0;
  uint64_t id = 0;  // as Catalog has it
};

// One run of a job through all its tables, however often it is resumed.
struct JobRecord {
  std::string round;
  bool is_complete = false;
  std::vector<SourceTable> tables;  // all that the source had, so that shards and status need not ask it
};

// For each of the types above. A record of a later format is refused; `place` names it then.
template <class Record>
std::string to_text(const Record& record);
template <class Record>
Record from_text(const std::string& text, const std::string& place);

}  // namespace tablehaul
