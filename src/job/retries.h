#pragma once

#include <stop_token>

#include "format/records.h"

namespace tablehaul {

// Runs `action` until it succeeds, with ever longer pauses, as long as its failures say that this may help.
void with_retries(const std::function<void()>& action, const Note& note, const std::stop_token& stop);

}  // namespace tablehaul
