#pragma once

#include "cli/options/options.h"

namespace tablehaul {

// One key of the file, with ${VARIABLES} and @connections filled in.
struct Setting {
  std::string name;
  std::vector<std::string> values;
  std::string place;  // the file and line
};

using Settings = std::vector<Setting>;

// A job file as it is written. docs/jobs.md describes it.
struct JobFile {
  std::string name;
  Settings own;       // those of the job as a whole
  Settings defaults;  // for each table, with the source and destination
  struct Entry {
    std::string pattern;  // a name or a glob
    Settings settings;
  };
  std::vector<Entry> tables;

  // Of the job as a whole.
  std::vector<std::string> values_of(std::string_view key) const;
};

// Refuses any key that it does not know, with its line and a suggestion.
JobFile read_job_file(const std::string& path);

// The last of that name, if any.
const Setting* find_setting(const Settings& settings, std::string_view name);

// The options that the settings give for a verb. Those that are not its options are passed over.
Options options_from(const Settings& settings, std::string_view verb);

// Only what it takes to reach the job's own source and destination.
Options access_options(const JobFile& job);

}  // namespace tablehaul
