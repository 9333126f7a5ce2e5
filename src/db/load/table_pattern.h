#pragma once

#include <span>

#include "db/load/load_options.h"
#include "db/load/target.h"

namespace tablehaul::loading {

// The name given with --into, in which {field} stands for a record's value. {{ and }} are braces.
class TablePattern {
 public:
  explicit TablePattern(const std::vector<std::string>& parts);

  // The pattern that stands for just this name.
  static std::string escape(std::string_view name);

  // In the order in which they appear.
  const std::vector<std::string>& fields() const { return fields_; }

  // A value becomes part of a name as it is: its dots and quotes mean nothing.
  TableName name_for(std::span<const std::string_view> values) const;

 private:
  std::vector<std::string> fields_;
  std::vector<std::vector<std::string>> parts_;  // for each, the text around its fields
};

}  // namespace tablehaul::loading
