#pragma once

#include <mutex>

#include "db/load/session.h"
#include "job/journal.h"

namespace tablehaul {

// One connection for the bookkeeping of many tables. It is made when it is needed, and again after a failure.
class SharedSession {
 public:
  SharedSession(loading::Connect connect, std::stop_token stop)
      : connect_(std::move(connect)), stop_(std::move(stop)) {}

  // The action may be repeated, since a connection that has been idle for hours may have been closed.
  void use(const std::function<void(loading::Session&)>& action);

  template <class Action>
  auto get(Action action) {
    std::invoke_result_t<Action, loading::Session&> result{};
    use([&](loading::Session& session) { result = action(session); });
    return result;
  }

  // Whether the schema has a journal. With `creates`, it will.
  bool has_journal(const std::string& schema, bool creates);

 private:
  loading::Connect connect_;
  std::stop_token stop_;
  std::recursive_mutex mutex_;
  std::unique_ptr<loading::Session> session_;
  std::map<std::string, bool> has_journal_;
};

loading::TableName journal_in(const std::string& schema);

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
  // Whether the record holds `word`. It then cannot be removed before the transaction ends.
  bool hold(loading::Session& session, const std::string& name, const std::string& word) const;

 private:
  std::string rows_in(const loading::Session& session) const;

  std::shared_ptr<SharedSession> shared_;
  std::string schema_;
  std::string scope_;  // as a literal
};

}  // namespace tablehaul
