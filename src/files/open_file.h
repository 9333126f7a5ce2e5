#pragma once

#include "base/error.h"
#include "bytes/input.h"
#include "files/file_list.h"
#include "files/input_options.h"

namespace tablehaul {

struct OpenFile {
  std::string name;
  std::string format;
  std::string_view codec = "none";
  std::string encoding;  // empty for Parquet
  std::vector<PathValue> path_values;
  std::unique_ptr<RecordFile> records;

  bool has_untyped_fields() const {
    return records->is_untyped() || std::ranges::any_of(records->schema(), [](const Field& field) {
             return field.basis != Basis::stored;
           });
  }
  bool has_names() const { return records->dialect() == nullptr || records->dialect()->header; }
  bool has_semicolons() const {
    const Dialect* dialect = records->dialect();
    return dialect != nullptr && dialect->widths.empty() && dialect->delimiter == ";";
  }
};

// As they are stored.
std::unique_ptr<Input> open_bytes(const InputFile& file, size_t read_ahead, const std::stop_token& stop);

// For an export that a warehouse will load as it is, where a row taken for a header or a title would be lost,
// and so would rows between two stray quotes. Returns whether it had to assume that there is no header.
bool read_as_bare_export(InputOptions& options, const InputFile& file);

// For text whose encoding nobody has named.
void refuse_unmarked_utf16(Input& input);

// Stacks the decompressor, the decoder and the format's reader on a file, and reads up to its first row.
std::shared_ptr<OpenFile> open_file(const InputFile& file, const std::optional<Manifest>& manifest,
                                    const InputOptions& options, const Note& note,
                                    const std::stop_token& stop);

// Runs `action`, and puts the file's name in front of any fault that it finds in the file's content.
auto in_file(const std::string& name, auto action) {
  try {
    return action();
  } catch (const Error& fault) {
    if (fault.cause() != Cause::value) throw;
    const std::string_view what = fault.what();
    throw Error(
        Cause::value,
        name + (what.starts_with("line ") || what.starts_with("record ") ? ", " : ": ") + fault.what(),
        fault.remedy());
  }
}

}  // namespace tablehaul
