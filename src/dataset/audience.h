#pragma once

#include "dataset/manifest.h"

namespace tablehaul {

// A warehouse that is to load what is written. It stops the export at whatever the load would fail on or
// change.
class Audience {
 public:
  virtual ~Audience() = default;

  virtual std::string_view name() const = 0;

  // Sets the size of parts, unless the user has. `estimated_rows` is 0 if unknown.
  virtual void choose_split(uint64_t estimated_rows, size_t columns, OutputOptions& options) const = 0;
  virtual void check_file_count(size_t count) const = 0;

  // Checks the rows on their way to the writer that it makes, which may be null. That one's columns may be of
  // other types, which the
  // warehouse has. At its `finish`, it adds the rows to `profile`.
  virtual std::unique_ptr<Writer> watch(const MakeWriter& make_writer, const Schema& schema,
                                        const Dialect& dialect, std::optional<TableProfile>& profile,
                                        Losses& losses) const = 0;

  // `table` has a profile.
  virtual std::string load_script(const Manifest& table) const = 0;

  // The content of a dataset's kFileListName, if the script needs one.
  virtual std::optional<std::string> file_list(const Manifest& /*table*/) const { return std::nullopt; }
};

}  // namespace tablehaul
