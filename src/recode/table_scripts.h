#pragma once

#include "dataset/audience.h"
#include "recode/recode_run.h"

namespace tablehaul::recode {

// Each folder of files is one table, since that is what a warehouse loads.
class TableScripts {
 public:
  // `audience_of` takes a folder's path below the root. It refuses a tree that would not load as it is.
  TableScripts(const TreePlan& plan, const Journal& journal,
               const std::function<std::shared_ptr<const Audience>(const std::string& folder)>& audience_of);

  // Before the files change, so that no script describes files that are gone.
  void remove_old() const;

  // Writes _load.sql for each table that is whole and, if all are, one for them all in the root. Returns why
  // any has none, unless that is a file that failed.
  std::vector<Error> write(const std::vector<Outcome>& outcomes, const std::stop_token& stop) const;

 private:
  struct Table {
    std::shared_ptr<const Audience> audience;
    std::vector<size_t> items;
  };

  std::optional<Manifest> combine(const Table& table, const std::vector<Outcome>& outcomes) const;

  const TreePlan& plan_;
  const Journal& journal_;
  Location root_;
  std::map<std::string, Table> tables_;  // by folder
};

}  // namespace tablehaul::recode
