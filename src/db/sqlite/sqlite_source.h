#pragma once

#include "db/selection.h"
#include "pipeline/source.h"

namespace tablehaul::sqlite {

// Opens the file read-only, and never creates it.
std::unique_ptr<Source> make_source(std::string path, Selection selection);

}  // namespace tablehaul::sqlite
