#pragma once

#include "bytes/input.h"
#include "format/records.h"

namespace tablehaul::teradata {

// No value holds it, so that one may hold a line break.
inline constexpr std::string_view kPaddedRowEnd = "\x1E";

// For FastExport's text of one long CHAR column: gives each record without its padding, and without the
// length that a VARCHAR leaves in front of it, and ends it in kPaddedRowEnd. It fails on a record that the
// CAST has blanked, or seems to have cut.
std::unique_ptr<Input> unpad(std::unique_ptr<Input> input, bool allows_cut_rows, Note note);

}  // namespace tablehaul::teradata
