#pragma once

#include <optional>
#include <string>

#include "base/error.h"

namespace tablehaul {

// Any bytes are valid Latin-1, so a wrong name would turn café into cafÃ© without a fault. This watches a
// file that is declared to be in a single-byte encoding, and throws when it is very likely something else.
class EncodingCheck {
 public:
  // It does nothing for other encodings.
  explicit EncodingCheck(const std::string& encoding);

  // The file's bytes in order, in Buffers, cut anywhere.
  void observe(std::string_view bytes, bool is_last);

  // Throws if the bytes so far look like UTF-8, which would explain some other fault.
  void suspect_utf8() const;

 private:
  void check_utf8(std::string_view bytes, bool is_last);
  void find_control_byte(std::string_view bytes);

  std::string encoding_;
  bool may_be_utf8_;
  bool has_controls_where_windows_has_letters_;
  bool has_multi_byte_character_ = false;
  std::string cut_character_;
  uint64_t size_of_evidence_ = 0;  // of the pieces that held such characters
  uint64_t offset_ = 0;
  uint64_t line_ = 1;
  std::optional<Error> control_byte_;
};

}  // namespace tablehaul
