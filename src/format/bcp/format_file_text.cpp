#include "format/bcp/format_file_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <pugixml.hpp>
#include <sstream>

#include "base/error.h"
#include "base/quantity.h"
#include "base/text.h"
#include "format/bcp/host_types.h"
#include "table/schema_text.h"

namespace tablehaul::bcp {
namespace {

constexpr std::string_view kLetters = "tnr0\\\"";
constexpr std::string_view kMeanings("\t\n\r\0\\\"", 6);
constexpr size_t kNone = std::string_view::npos;

std::string unescaped(std::string_view text) {
  if (const auto bytes = to_lower(text).starts_with("0x") ? parse_hex(text.substr(2)) : std::nullopt;
      bytes && !bytes->empty())
    return *bytes;
  std::string bytes;
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t letter = text[at] == '\\' && at + 1 < text.size() ? kLetters.find(text[at + 1]) : kNone;
    const std::optional<std::string> hex =
        text.substr(at).starts_with("\\x") ? parse_hex(text.substr(at + 2, 2)) : std::nullopt;
    bytes += letter != kNone ? kMeanings[letter] : hex && !hex->empty() ? hex->front() : text[at];
    at += letter != kNone ? 1U : hex && !hex->empty() ? 3U : 0U;
  }
  return bytes;
}

std::string escaped(std::string_view bytes, bool is_wide, bool in_xml) {
  std::string text;
  for (const char byte : bytes) {
    const size_t letter = in_xml && byte == '"' ? kNone : kMeanings.find(byte);
    const bool is_plain = byte >= ' ' || (byte < 0 && !is_wide);
    text += letter != kNone ? std::string{'\\', kLetters[letter]}
            : is_plain      ? std::string(1, byte)
                            : fmt::format("\\x{:02X}", static_cast<uint8_t>(byte));
  }
  return to_lower(text).starts_with("0x") ? "\\x30" + text.substr(1) : text;
}

size_t number(std::string_view text, std::string_view what) {
  const std::optional<uint64_t> value = parse_unsigned(trim(text));
  if (!value) throw Error(Cause::usage, fmt::format("{} is '{}', and not a number", what, excerpt(text)));
  return *value;
}

struct Word {
  std::string text;
  bool is_quoted = false;
};

// A quoted word ends at a quote before a blank, so that "","" can be a terminator without escapes.
std::vector<Word> words_of(std::string_view line) {
  std::vector<Word> words;
  while (!(line = trim(line)).empty()) {
    size_t end = std::min(line.find_first_of(" \t"), line.size());
    if (line[0] == '"') {
      for (end = 1;
           end < line.size() &&
           (line[end] != '"' || (end + 1 < line.size() && line[end + 1] != ' ' && line[end + 1] != '\t'));)
        end += line[end] == '\\' ? 2U : 1U;
      if (end++ >= line.size()) throw Error(Cause::usage, "a quote never closes");
    }
    words.push_back(
        {.text = line[0] == '"' ? unescaped(line.substr(1, end - 2)) : std::string(line.substr(0, end)),
         .is_quoted = line[0] == '"'});
    line.remove_prefix(end);
  }
  return words;
}

HostField plain_field(const std::vector<Word>& words, size_t position) {
  if (words.size() < 7 || !words[4].is_quoted)
    throw Error(Cause::usage,
                "it is not: position, type, prefix, length, \"terminator\", column, name and collation");
  if (number(words[0].text, "the position") != position)
    throw Error(Cause::usage, fmt::format("field {} is numbered {}", position, words[0].text));
  HostField field{.type = words[1].text,
                  .prefix = number(words[2].text, "the prefix"),
                  .length = number(words[3].text, "the length"),
                  .terminator = words[4].text,
                  .column = number(words[5].text, "the column"),
                  .name = words[6].text};
  // Old versions have no collation, and people leave the spaces in names.
  const bool has_collation = words.size() > 7 && (words.back().is_quoted || words.back().text.contains('_') ||
                                                  to_lower(words.back().text) == "raw");
  if (has_collation) field.collation = words.back().text;
  for (size_t index = 7; index + (has_collation ? 1 : 0) < words.size(); ++index)
    field.name += " " + words[index].text;
  if (!words[6].is_quoted) std::ranges::replace(field.name, '~', ' ');
  return field;
}

// Whatever prefix its namespace has.
std::string_view local_name(std::string_view name) { return name.substr(name.find(':') + 1); }

std::string attribute(const pugi::xml_node& node, std::string_view name) {
  return node
      .find_attribute([&](const pugi::xml_attribute& found) { return local_name(found.name()) == name; })
      .value();
}

size_t size_in(const pugi::xml_node& node, std::string_view name) {
  return attribute(node, name).empty() ? 0 : number(attribute(node, name), name);
}

std::vector<pugi::xml_node> items_of(const pugi::xml_node& root, std::string_view list) {
  std::vector<pugi::xml_node> items;
  for (const pugi::xml_node& item :
       root.find_child([&](const pugi::xml_node& child) { return local_name(child.name()) == list; })) {
    if (item.type() == pugi::node_element) items.push_back(item);
  }
  return items;
}

void take_column(const pugi::xml_node& column, HostField& field) {
  field.name = attribute(column, "NAME");
  const std::string name = attribute(column, "type");
  const HostType* type = find_host_type(name);
  if (type == nullptr && (!name.empty() || field.type.empty()))
    throw Error(Cause::usage, fmt::format("the column \"{}\" has no type of bcp's", field.name));
  if (type == nullptr) return;
  if (field.type.empty()) field.type = type->name;
  std::string sql(type->sql);
  const bool is_decimal = sql == "decimal" || sql == "numeric";
  if (is_decimal && size_in(column, "PRECISION") == 0) return;
  if (is_decimal) sql += fmt::format("({},{})", size_in(column, "PRECISION"), size_in(column, "SCALE"));
  if (has_seconds(parse_sql_type(sql).type.kind) && type->has_prefix && !attribute(column, "SCALE").empty())
    sql += fmt::format("({})", size_in(column, "SCALE"));
  if (type->size == 0 && size_in(column, "LENGTH") > 0) sql += fmt::format("({})", size_in(column, "LENGTH"));
  field.declared = parse_sql_type(sql);
  field.declared->nullable = attribute(column, "NULLABLE") != "NO";
}

void write_column(const HostField& field, size_t id, pugi::xml_node column) {
  column.append_attribute("SOURCE") = id;
  column.append_attribute("NAME") = field.name.c_str();
  column.append_attribute("xsi:type") = field.declared
                                            ? std::string(host_type_of(*field.declared).name).c_str()
                                        : field.is_text() ? (field.is_wide() ? "SQLNVARCHAR" : "SQLVARYCHAR")
                                                          : field.type.c_str();
  if (!field.declared) return;
  const Type& type = field.declared->type;
  if (!host_type_of(*field.declared).has_prefix) return;
  if (type.kind == Kind::decimal) column.append_attribute("PRECISION") = unsigned{type.precision};
  if (type.kind == Kind::decimal || has_seconds(type.kind))
    column.append_attribute("SCALE") = unsigned{type.scale};
  if (type.length > 0) column.append_attribute("LENGTH") = type.length;
}

}  // namespace

std::vector<HostField> parse_plain_fields(std::string_view text) {
  std::vector<HostField> fields;
  std::optional<size_t> count;
  bool has_version = false;
  for (size_t line = 1; !text.empty() && text != "\x1A"; ++line) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    try {
      const std::vector<Word> words = words_of(text.substr(0, end));
      if (words.empty()) {
        // Editors leave blank lines.
      } else if (!std::exchange(has_version, true)) {
        if (words.size() != 1 || words[0].text.find_first_not_of("0123456789.") != kNone)
          throw Error(Cause::usage, "it is not a version, such as 14.0");
      } else if (!count) {
        count = number(text.substr(0, end), "the count of fields");
      } else {
        fields.push_back(plain_field(words, fields.size() + 1));
      }
    } catch (const Error& fault) {
      throw Error(Cause::usage, fmt::format("line {}: {}", line, fault.what()));
    }
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  }
  if (count != fields.size())
    throw Error(Cause::usage, fmt::format("it announces {}, and describes {}",
                                          format_count(count.value_or(0), "field"), fields.size()));
  return fields;
}

std::vector<HostField> parse_xml_fields(std::string_view text) {
  pugi::xml_document document;
  // A tab or a space in a terminator is itself.
  const pugi::xml_parse_result parsed = document.load_buffer(
      text.data(), text.size(), pugi::parse_default & ~pugi::parse_wconv_attribute, pugi::encoding_utf8);
  if (!parsed)
    throw Error(Cause::usage,
                fmt::format("line {}: {}",
                            1 + std::ranges::count(text.substr(0, static_cast<size_t>(parsed.offset)), '\n'),
                            parsed.description()));
  std::vector<HostField> fields;
  std::map<std::string, size_t> by_id;
  for (const pugi::xml_node& node : items_of(document.document_element(), "RECORD")) {
    const std::string kind = attribute(node, "type");
    if (!by_id.try_emplace(attribute(node, "ID"), fields.size()).second)
      throw Error(Cause::usage, "two fields have the ID " + attribute(node, "ID"));
    if (!kind.starts_with("Char") && !kind.starts_with("NChar") && !kind.starts_with("Native"))
      throw Error(Cause::usage, fmt::format("'{}' is not a kind of FIELD", excerpt(kind)));
    fields.push_back({.type = kind.starts_with("Char")    ? "SQLCHAR"
                              : kind.starts_with("NChar") ? "SQLNCHAR"
                                                          : "",
                      .prefix = size_in(node, "PREFIX_LENGTH"),
                      .length = size_in(node, kind.ends_with("Fixed") ? "LENGTH" : "MAX_LENGTH"),
                      .terminator = unescaped(attribute(node, "TERMINATOR")),
                      .collation = attribute(node, "COLLATION")});
  }
  for (size_t column = 1; const pugi::xml_node& node : items_of(document.document_element(), "ROW")) {
    const auto source = by_id.find(attribute(node, "SOURCE"));
    if (source == by_id.end() || fields[source->second].column != 0)
      throw Error(Cause::usage,
                  fmt::format("the SOURCE of the column \"{}\" is no field's ID, or is another column's too",
                              attribute(node, "NAME")));
    fields[source->second].column = column++;
    take_column(node, fields[source->second]);
  }
  for (HostField& field : fields) {
    if (field.type.empty()) field.type = "SQLBINARY";
  }
  return fields;
}

std::string write_plain_fields(const std::vector<HostField>& fields) {
  std::string text = fmt::format("14.0\r\n{}\r\n", fields.size());
  for (size_t position = 1; const HostField& field : fields) {
    // bcp writes ~ for a space.
    std::string name = field.name;
    std::ranges::replace(name, ' ', '~');
    if (name.empty() || field.name.find_first_of("~\t\r\n\"") != kNone)
      name = '"' + escaped(field.name, /*is_wide=*/false, /*in_xml=*/false) + '"';
    text += fmt::format("{:<7} {:<19} {:<7} {:<7} {:<8} {:<5} {:<24} {}\r\n", position++, field.type,
                        field.prefix, field.length,
                        '"' + escaped(field.terminator, field.is_wide(), /*in_xml=*/false) + '"',
                        field.column, name, field.collation.empty() ? "\"\"" : field.collation);
  }
  return text;
}

std::string write_xml_fields(const std::vector<HostField>& fields) {
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("BCPFORMAT");
  root.append_attribute("xmlns") = "http://schemas.microsoft.com/sqlserver/2004/bulkload/format";
  root.append_attribute("xmlns:xsi") = "http://www.w3.org/2001/XMLSchema-instance";
  pugi::xml_node record = root.append_child("RECORD");
  std::map<size_t, size_t> by_column;
  for (size_t id = 1; const HostField& field : fields) {
    pugi::xml_node node = record.append_child("FIELD");
    if (field.column != 0) by_column[field.column] = id;
    node.append_attribute("ID") = id++;
    node.append_attribute("xsi:type") = fmt::format("{}{}",
                                                    field.is_wide()   ? "NChar"
                                                    : field.is_text() ? "Char"
                                                                      : "Native",
                                                    field.is_fixed()   ? "Fixed"
                                                    : field.prefix > 0 ? "Prefix"
                                                                       : "Term")
                                            .c_str();
    if (field.prefix > 0) node.append_attribute("PREFIX_LENGTH") = field.prefix;
    if (!field.terminator.empty())
      node.append_attribute("TERMINATOR") =
          escaped(field.terminator, field.is_wide(), /*in_xml=*/true).c_str();
    if (field.is_fixed() || (field.length > 0 && field.size == 0))
      node.append_attribute(field.is_fixed() ? "LENGTH" : "MAX_LENGTH") = field.length;
    if (!field.collation.empty()) node.append_attribute("COLLATION") = field.collation.c_str();
  }
  // Columns are numbered by their order.
  if (by_column.rbegin()->first != by_column.size())
    throw Error(Cause::usage, "an XML format file cannot skip a column of the table");
  pugi::xml_node row = root.append_child("ROW");
  for (const auto& [column, id] : by_column) write_column(fields[id - 1], id, row.append_child("COLUMN"));
  std::ostringstream text;
  document.save(text, " ");
  return text.str();
}

}  // namespace tablehaul::bcp
