#pragma once

#include "db/load/session.h"

namespace tablehaul::sqlite {

// Creates the file if there is none, and removes it again if nothing is committed to it.
std::unique_ptr<loading::Session> open_session(const std::string& path, const std::stop_token& stop);

// For a source, which is only asked about its tables.
std::unique_ptr<loading::Session> open_session_to_read(const std::string& path, const std::stop_token& stop);

}  // namespace tablehaul::sqlite
