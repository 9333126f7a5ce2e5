#pragma once

#include <map>

#include "store/store.h"

namespace tablehaul {

// Small named records at a destination: all that the processes of one migration share. Names have only
// letters, digits and hyphens. All calls are safe from any thread.
class Journal {
 public:
  virtual ~Journal() = default;

  virtual std::optional<std::string> read(const std::string& name) = 0;
  // By name. Where names alone are wanted, the texts may be left empty.
  virtual std::map<std::string, std::string> read_all(const std::string& prefix, bool wants_texts) = 0;
  // Returns false if there is a record of that name already.
  virtual bool create(const std::string& name, const std::string& text) = 0;
  virtual void write(const std::string& name, const std::string& text) = 0;
  virtual void remove(const std::vector<std::string>& names) = 0;
};

// Each record is a file, named by `start`'s key, its own name and .json.
std::unique_ptr<Journal> make_store_journal(Location start, std::stop_token stop);

}  // namespace tablehaul
