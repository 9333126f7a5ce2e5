#pragma once

#include "format/delimited/dialect.h"
#include "format/text_rows.h"

namespace tablehaul {

// What the user has said about delimited input.
struct DelimitedOptions {
  std::string format;
  DialectOptions dialect;
  std::optional<size_t> skip_lines;
  Schema schema;               // names the columns of a file that has no header
  std::string encoding;        // as given, or from a byte order mark; empty if neither
  bool is_exact = false;       // from a manifest, so there is nothing to recognise
  bool doubts_quotes = false;  // a field in quotes stops the run, since they may be data
};

struct Layout {
  Dialect dialect;
  Schema columns;  // none for an empty file
};

// Works out how a file is laid out from its first rows, and takes everything before the data off `feed`: a
// sep= line, a title, the header. What it recognises or skips goes to `note`. It throws where it would guess.
Layout read_layout(TextFeed& feed, const DelimitedOptions& options, const Note& note);

}  // namespace tablehaul
