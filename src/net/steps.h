#pragma once

#include <functional>
#include <string>

#include "base/error.h"

namespace tablehaul {

// Told of each step of a connection that has succeeded, named by the cause that its failure would have.
using StepReport = std::function<void(Cause step, const std::string& detail)>;

inline void ignore_steps(Cause /*step*/, const std::string& /*detail*/) {}

}  // namespace tablehaul
