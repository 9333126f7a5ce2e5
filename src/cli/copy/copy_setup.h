#pragma once

#include "cli/endpoints/databases.h"
#include "cli/endpoints/redshift_endpoint.h"
#include "job/copy.h"

namespace tablehaul {

// A copy's options, checked against its endpoints and turned into what it writes to. It may prompt, but does
// not connect.
class CopySetup {
 public:
  CopySetup(Options given, Note given_note, const std::stop_token& stop);

  bool is_table() const { return is_database(options.endpoints[1]); }
  // Whether the destination can hold a plan.
  bool can_take_units() const { return load || (!staged_load && location.is_folder()); }

  uint64_t most_rejects() const;
  // Each unit has a file of its own.
  Rejects make_rejects(std::optional<size_t> unit) const;

  std::unique_ptr<Source> make_source(const std::optional<Selection>& selection, Rejects& rejects,
                                      const std::stop_token& stop) const;
  std::unique_ptr<Destination> make_destination();
  CopyJob job(Source& source, Rejects& rejects);

  Options options;
  Note note;
  // The destination is either files or tables.
  Location location;
  std::optional<OutputOptions> output;
  std::optional<loading::Load> load;
  std::optional<redshift::StagedLoad> staged_load;
  loading::LoadReport load_report;

 private:
  void choose_destination(const std::stop_token& stop);
  std::optional<Location> rejects_file() const;
};

}  // namespace tablehaul
