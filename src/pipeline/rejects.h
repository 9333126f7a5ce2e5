#pragma once

#include <functional>
#include <optional>

#include "store/store.h"
#include "table/losses.h"

namespace tablehaul {

// A row that could not be copied.
struct Reject {
  std::string file;       // empty for a database
  std::string_view unit;  // "line" or "row"
  uint64_t number = 0;
  std::string column;  // empty if the fault is the whole row's
  std::string reason;
  std::string remedy;
  std::string text;   // the row as UTF-8, perhaps with invalid bytes
  std::string bytes;  // the row as it is in the file

  std::string place() const;
  Reject because_of(const RowProblem& problem) &&;
};

// How a verb speaks of rejects.
struct RejectStyle {
  std::string_view limit_option = "--max-rejects";
  std::string_view file_option = "--rejects";
  // Another way than JSON Lines to write them. Such a file is always overwritten.
  std::function<std::string(const Reject&)> spell;
};

// Counts rejected rows against a limit, and writes them to a file or else tells the user of the first few.
// Rows arrive one at a time, in their order.
class Rejects {
 public:
  // For a verb that has no option to allow any.
  Rejects() = default;

  Rejects(uint64_t limit, std::optional<Location> file, std::function<void(const std::string&)> note,
          RejectStyle style = {})
      : limit_(limit), file_(std::move(file)), note_(std::move(note)), style_(std::move(style)) {}

  uint64_t limit() const { return limit_; }
  uint64_t count() const { return count_; }

  // Starts over. It overwrites only an earlier file of rejects, unless `may_replace`.
  void begin(bool may_replace, const std::stop_token& stop);

  // Past the limit, publishes the file and throws.
  void add(const Reject& reject);

  void commit();

 private:
  uint64_t limit_ = 0;
  std::optional<Location> file_;
  std::function<void(const std::string&)> note_;
  RejectStyle style_{.limit_option = "", .file_option = ""};
  std::unique_ptr<Upload> upload_;
  uint64_t count_ = 0;
  uint64_t told_ = 0;
};

}  // namespace tablehaul
