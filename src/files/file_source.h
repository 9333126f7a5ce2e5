#pragma once

#include "files/file_list.h"
#include "files/input_options.h"
#include "pipeline/rejects.h"
#include "pipeline/source.h"

namespace tablehaul {

// Files as one table, with their columns combined by name.
//
// What only the data can show (types, the fields of JSON, a decimal comma) is first taken from the opening
// rows. If a later row disagrees, `settle_schema` surveys every row and the copy starts over. So a clean file
// is read once, and no file more than three times.
std::unique_ptr<Source> make_file_source(FileList files, InputOptions options, Rejects& rejects);

}  // namespace tablehaul
