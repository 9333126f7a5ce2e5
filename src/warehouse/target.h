#pragma once

// What each warehouse can read.

#include "bytes/compression.h"
#include "format/delimited/dialect.h"

namespace tablehaul::warehouse {

enum class Target : uint8_t { polybase, synapse, fabric, redshift };

inline constexpr std::array<std::string_view, 4> kTargetNames{"polybase", "synapse", "fabric", "redshift"};
inline std::string_view name_of(Target target) { return kTargetNames.at(static_cast<size_t>(target)); }
std::string_view product_of(Target target);

// In bytes of UTF-8, or for PolyBase's rows of UTF-16.
struct Limits {
  uint64_t value = UINT64_MAX;
  uint64_t row = UINT64_MAX;
};

Limits limits_of(Target target, const Dialect& dialect);

// `given`, with the target's own settings where it has none.
DialectOptions with_defaults_of(Target target, DialectOptions given);

// Each throws what the target could not read, and the way out.
void check_dialect(Target target, const Dialect& dialect, Codec codec);
void check_columns(Target target, const Schema& schema, const Dialect& dialect);
// `path` is of a file or folder, from as far up as the target sees it.
void check_path(Target target, const std::string& path, Codec codec);

// `schema` may be empty.
void check_table_name(Target target, const std::string& schema, const std::string& table);

}  // namespace tablehaul::warehouse
