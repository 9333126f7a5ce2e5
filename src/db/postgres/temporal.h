#pragma once

#include "db/row_reader.h"

namespace tablehaul::postgres {

// For date, time, timestamp and timestamptz, which is read as UTC. PostgreSQL has values that our types
// lack: infinity, years BC or past 9999, and 24:00:00. A batch that holds one travels as text.
ColumnDecoder make_temporal_decoder(const Type& type, bool is_binary);

}  // namespace tablehaul::postgres
