#pragma once

#include <cstdio>
#include <exception>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace tablehaul {

using Json = nlohmann::ordered_json;

inline constexpr int kExitComplete = 0;
inline constexpr int kExitWithRejects = 3;

// A line on standard error, over any live progress.
void print_note(const std::string& text);

// Any exception as an Error.
Error as_error(const std::exception& failure);

// Says what failed and what to do on standard error. Returns the exit code.
int report_failure(const Error& failure);
int exit_code_of(const Error& failure);

Json to_json(const Error& failure);

// The whole answer of a verb that has nothing else to tell, on standard output.
void print_failure_as_json(const Error& failure);

// To the millisecond.
double rounded_seconds(double seconds);

// On one line.
void print_json(std::FILE* stream, const Json& json);

}  // namespace tablehaul
