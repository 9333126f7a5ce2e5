#pragma once

#include "table/batch.h"

namespace tablehaul::bcp {

// bcp writes no zero before a decimal point, a space before an offset, and hex in upper case. With
// `marks_empty`, '' is a NUL.
const Column& respell(const Column& text, Kind kind, bool marks_empty, const Place& place, Column& out);

}  // namespace tablehaul::bcp
