#pragma once

#include "warehouse/sct/merge.h"

namespace tablehaul::sct {

// SCHEMA.TABLE.manifest, with whatever would make another path or another name of it percent-encoded.
std::string manifest_name(const redshift::TableName& name);

struct Writing {
  bool overwrites = false;
  bool is_dry = false;
};

// Each table's manifest and script. One that is there already must be the same, and is checked before any is
// written.
void write_merged_files(const std::vector<Table>& tables, const Location& folder, Writing writing,
                        const std::stop_token& stop);

}  // namespace tablehaul::sct
