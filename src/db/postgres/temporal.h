#pragma once

#include "db/row_reader.h"
#include "table/values.h"

namespace tablehaul::postgres {

// PostgreSQL counts days and microseconds from 2000-01-01.
inline constexpr int64_t kTicksPerMicrosecond = 10;
inline constexpr int64_t kMicrosecondsPerDay = kTicksPerDay / kTicksPerMicrosecond;
inline constexpr int64_t kDayOf2000 = 10'957;

// For date, time, timestamp and timestamptz, which is read as UTC. PostgreSQL has values that our types
// lack: infinity, years BC or past 9999, and 24:00:00. A batch that holds one travels as text.
ColumnDecoder make_temporal_decoder(const Type& type, bool is_binary);

}  // namespace tablehaul::postgres
