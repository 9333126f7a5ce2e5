#pragma once

#include "job/journal.h"
#include "job/shared_session.h"

namespace tablehaul {

// Rows of the table _tablehaul_journal, which a load can write in its own transaction.
class DatabaseJournal final : public Journal {
 public:
  DatabaseJournal(std::shared_ptr<SharedSession> shared, std::string schema, const std::string& scope);

  std::optional<std::string> read(const std::string& name) override;
  std::map<std::string, std::string> read_all(const std::string& prefix, bool wants_texts) override;
  bool create(const std::string& name, const std::string& text) override;
  void write(const std::string& name, const std::string& text) override;
  void remove(const std::vector<std::string>& names) override;

  // These are for a session that is in a transaction.
  void insert(loading::Session& session, const std::string& name, const std::string& text) const;
  void erase(loading::Session& session, const std::string& name) const;
  void erase_all(loading::Session& session, const std::string& prefix) const;
  void erase_if_holds(loading::Session& session, const std::string& name, const std::string& word) const;
  // Whether the record holds `word`. It then cannot be removed before the transaction ends.
  bool hold(loading::Session& session, const std::string& name, const std::string& word) const;

 private:
  std::string rows_in(const loading::Session& session) const;

  std::shared_ptr<SharedSession> shared_;
  std::string schema_;
  std::string scope_;  // as a literal
};

}  // namespace tablehaul
