#pragma once

// bcp's description of a data file, field by field.

#include <optional>

#include "table/schema.h"

namespace tablehaul::bcp {

struct HostField {
  std::string type;   // as in a non-XML format file, such as SQLCHAR
  size_t prefix = 0;  // the bytes of its length
  size_t length = 0;  // the most bytes, or exactly so many if it has no prefix or terminator; 0 for no limit
  std::string terminator;
  size_t column = 0;  // from 1; 0 to skip it
  std::string name;
  std::string collation;
  size_t size = 0;                // of every value, if its type has one
  std::optional<Field> declared;  // its column, if a table, a schema or an XML format file describes it

  bool is_wide() const { return type == "SQLNCHAR"; }
  bool is_text() const { return is_wide() || type == "SQLCHAR"; }
  bool is_fixed() const { return prefix == 0 && terminator.empty(); }
};

struct FormatFile {
  std::vector<HostField> fields;
  // Of SQLCHAR fields without a collation, and of all of them if it is UTF-8 and was asked for. Empty for
  // UTF-8.
  std::string encoding;

  std::string encoding_of(const HostField& field) const;

  // Gives each field the name and type of its column.
  void declare(const Schema& table);
};

// Either kind. `name` names it in errors.
FormatFile parse_format_file(std::string_view text, const std::string& name);

std::string write_format_file(const FormatFile& format, bool as_xml);

// As bcp -n has a table with these columns, or with `is_wide` bcp -N.
FormatFile native_format(const Schema& table, bool is_wide);

// As bcp -c or -w has it. The terminators are in UTF-8.
FormatFile text_format(const Schema& table, const std::string& delimiter, const std::string& row_terminator,
                       bool is_wide);

}  // namespace tablehaul::bcp
