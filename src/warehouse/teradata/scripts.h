#pragma once

#include "db/selection.h"
#include "warehouse/teradata/settings.h"

namespace tablehaul::teradata {

// An export of FASTLOAD records with indicators, in UTF-8, with integer dates and 38 digits.
struct Export {
  std::string select;
  bool has_large_values = false;
  std::string run;   // its id
  std::string path;  // of the FIFO
};

// `columns` are the schema's, which for a table are selected by name, so that their order is sure.
std::string select_for(const Settings& settings, const Selection& selection,
                       const std::vector<std::string>& columns);

// FastExport reads its script, password and all, from its standard input.
std::string fastexport_script(const Settings& settings, const Export& job);

// TPT takes the password from a file of job variables.
std::string tpt_job(const Settings& settings, const Export& job);
std::string tpt_variables(const Settings& settings);

// How many rows the program says that it exported.
std::optional<uint64_t> rows_in_log(std::string_view line);

// The password as either script has it, and as it is.
std::vector<std::string> spellings_of_password(const Settings& settings);

}  // namespace tablehaul::teradata
