#pragma once

#include "files/input_options.h"
#include "warehouse/sct/merge.h"

namespace tablehaul::sct {

// Gives the table's COPY the user's dialect, or else the one that it has from a script, or else SCT's usual
// one; and the compression that its files have.
void choose_dialect(Table& table, bool has_script, const std::optional<redshift::CopyOptions>& given,
                    const Note& note, const std::stop_token& stop);

// Sets what the user has not, so that files are read as that COPY would read them.
void read_as(const redshift::CopyStatement& copy, InputOptions& input);

// The same for chunks that were named one by one, by the copy.sql beside the first.
void read_as_beside(const Location& chunk, InputOptions& input, const std::stop_token& stop);

}  // namespace tablehaul::sct
