#pragma once

#include "table/batch.h"

namespace tablehaul {

// Watermarks store these hashes, so none of them may ever change.
uint64_t hash_bytes(std::string_view bytes);

// As hex, for telling later whether something has changed without keeping it.
std::string fingerprint(std::string_view text);

inline uint64_t scramble(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

// Folds a column's hashes into those of whole rows, which start at 0.
inline void add_to_rows(std::span<const uint64_t> values, std::span<uint64_t> rows) {
  for (size_t row = 0; row < rows.size(); ++row) rows[row] = scramble(rows[row] + values[row]);
}

// The type in which values of these two are equal if they mean the same.
Type type_to_compare(const Type& left, const Type& right);

// Hashes a field's logical values as `type`, however each batch stores them. What is no value of that type is
// hashed as its text.
class ValueHasher {
 public:
  ValueHasher(const Field& field, const Type& type)
      : spelling_(field.spelling),
        type_(type),
        keeps_zeros_(field.type.kind == Kind::string && !field.source_type.empty() && is_number(type.kind)) {}

  // One for each row. They hold until the next call.
  std::span<const uint64_t> hash(const Column& column);

  // For times that are equal if they are the same instant.
  void ignore_offsets() { ignores_offsets_ = true; }

 private:
  void hash_as_type(const Column& column);
  void hash_stored(const Column& column);

  Spelling spelling_;
  Type type_;
  bool keeps_zeros_;  // where text is a column's declared type, 007 is not 7
  bool ignores_offsets_ = false;
  Column text_;
  Column typed_;
  std::vector<uint64_t> hashes_;
};

}  // namespace tablehaul
