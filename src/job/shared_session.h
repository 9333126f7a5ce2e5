#pragma once

#include <map>
#include <mutex>

#include "db/load/session.h"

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

}  // namespace tablehaul
