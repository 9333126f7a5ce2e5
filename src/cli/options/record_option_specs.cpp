// The options for bcp's and Teradata's files.

#include <array>

#include "cli/options/option_values.h"
#include "cli/options/options.h"
#include "cli/secrets.h"

namespace tablehaul {
namespace {

bcp::FormatFile read_format_file(const std::string& path) {
  return bcp::parse_format_file(read_text_file(path, 16 * kMiB), path);
}

}  // namespace

std::vector<OptionGroup> record_option_groups() {
  return {
      {"bcp and Teradata files",
       "copy inspect verify",
       {{"format-file", "PATH",
         "A format file of bcp's, XML or not. It describes the source, or for a database source the file to "
         "write.",
         [](auto& o, auto& v) { o.input.format_file = read_format_file(v); }},
        {"in-framing", "KIND",
         "Teradata's format: fastload (the default), binary, fastload4, binary4, text, unformat, delimited, "
         "or padded for one long CHAR column.",
         [](auto& o, auto& v) { o.input.teradata.framing = teradata::parse_framing(v); }},
        {"in-indicators", "yes|no",
         "Whether it was exported in INDICATOR mode, and not RECORD. The default is yes, but for text.",
         [](auto& o, auto& v) { o.input.teradata.has_indicators = yes_or_no(v); }},
        {"in-date-form", "integer|ansi", "The export's DATEFORM. The default is integer.",
         [](auto& o, auto& v) {
           o.input.teradata.has_ansi_dates =
               choose("form", v, std::array<std::string_view, 2>{"integer", "ansi"}) == 1;
         }}}},
      {"Part of the rows",
       "copy",
       {{"first-row", "N", "Start at this row of the table or file, counting from 1 and after any header.",
         [](auto& o, auto& v) { o.input.window.begin = parse_count(v) - 1; }},
        {"last-row", "N", "Stop after this row.",
         [](auto& o, auto& v) { o.input.window.end = parse_count(v); }}}},
      {"Writing by a format file",
       "copy",
       {{"out-format-file", "PATH", "Write the file as this format file describes it.",
         [](auto& o, auto& v) { o.out_format_file = read_format_file(v); }}},
       Goes::to_files},
      {"Making a format file",
       "inspect",
       {{"write-format-file", "PATH",
         "Write a format file for this data file, or a native one for this table. It is XML if the name ends "
         "in .xml.",
         [](auto& o, auto& v) { o.format_file_to_write = not_blank(v); }}}},
  };
}

}  // namespace tablehaul
