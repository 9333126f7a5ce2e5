#pragma once

// What each readable format provides for one file. files/file_source.h builds a Source on it.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "table/batch.h"
#include "table/losses.h"

namespace tablehaul {

inline constexpr size_t kMaxColumns = 32'767;

// The source type of a column that a file declares to hold nothing but NULL.
inline constexpr std::string_view kAlwaysNull = "null";

// Tells the user something that is not a failure, such as a delimiter that was recognised.
using Note = std::function<void(const std::string&)>;

struct RowOrigin {
  std::string_view unit;  // "line", or "row" or "record" in a format without lines
  uint64_t number = 0;
  std::string_view bytes;
};

// One lane's run of whole records.
class Records {
 public:
  virtual ~Records() = default;

  // How many columns each row will fill, for a format whose records may have far fewer fields.
  virtual void expect_columns(size_t /*count*/) {}

  // Serial. As Chunk::read.
  virtual std::optional<size_t> read(size_t target) = 0;

  // Parallel. As Chunk::decode, with `columns` giving the names of the batch's columns. A row with a problem
  // is still in the batch, with any values.
  virtual bool decode(Batch& batch, std::vector<RowProblem>& problems) = 0;

  // Makes `decode` start again from the first row that `read` took.
  virtual void rewind() = 0;

  // Of the last batch. The names may grow from batch to batch where each record names its own fields.
  virtual const Schema& columns() const = 0;
  virtual RowOrigin origin(size_t row) const = 0;
};

struct Dialect;

class RecordFile {
 public:
  virtual ~RecordFile() = default;

  // The columns that the file declares. None if it is empty, or if each record names its own fields.
  virtual const Schema& schema() const = 0;

  // Whether its values are text with no types of their own.
  virtual bool is_untyped() const { return true; }
  // Then it has used --schema, and each field's basis says whether it is typed.
  virtual bool is_laid_out_by_schema() const { return false; }
  virtual std::optional<uint64_t> row_count() const { return std::nullopt; }

  // As it was given or recognised, if the file is delimited.
  virtual const Dialect* dialect() const { return nullptr; }

  // What `inspect` shows of how the file is written.
  virtual NamedValues details() const { return {}; }

  virtual std::unique_ptr<Records> make_records(Losses& losses) = 0;

  // The first records, without using them up. Only for files with untyped fields, and only before any are
  // read.
  virtual std::unique_ptr<Records> make_sample(Losses& losses) { return make_records(losses); }
};

}  // namespace tablehaul
