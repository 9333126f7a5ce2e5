#include "job/shared_session.h"

#include <fmt/format.h>

namespace tablehaul {
namespace {

using loading::Session;

void create_journal(Session& session, const std::string& schema) {
  const auto text = [&](uint32_t length) {
    return session.type_for({.kind = Kind::string, .length = length}, {.is_narrow = true}).declaration;
  };
  session.run(
      fmt::format("CREATE TABLE {} (owner_name {} NOT NULL, record_name {} NOT NULL, record_text {} NOT "
                  "NULL, PRIMARY KEY (owner_name, record_name))",
                  session.quote(journal_in(schema)), text(120), text(60), text(0)));
}

}  // namespace

loading::TableName journal_in(const std::string& schema) {
  return {.schema = schema, .table = std::string(loading::kOwnPrefix) + "journal"};
}

void SharedSession::use(const std::function<void(Session&)>& action) {
  const std::scoped_lock lock(mutex_);
  for (bool is_fresh = !session_;; is_fresh = true) {
    try {
      if (!session_) session_ = connect_(stop_);
      action(*session_);
      return;
    } catch (const Error& failure) {
      session_.reset();
      if (is_fresh || !failure.retry_may_help()) throw;
    }
  }
}

bool SharedSession::has_journal(const std::string& schema, bool creates) {
  const std::scoped_lock lock(mutex_);
  bool& exists = has_journal_[schema];
  const auto look = [&](Session& session) { return session.describe(journal_in(schema)).exists; };
  if (!exists) exists = get(look);
  if (exists || !creates) return exists;
  try {
    use([&](Session& session) {
      session.begin(Mode::append);
      create_journal(session, schema);
      session.commit();
    });
  } catch (const Error&) {
    if (!get(look)) throw;  // otherwise another process was first
  }
  return exists = true;
}

}  // namespace tablehaul
