#include "job/database_journal.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/url.h"
#include "table/value_hash.h"

namespace tablehaul {
namespace {

using loading::Session;

// With nothing in it that any database could take for an escape.
std::string literal(std::string_view text) {
  std::string plain = "'";
  for (const char c : text)
    plain += c < ' ' || c > '~' || c == '%' || c == '\'' || c == '\\'
                 ? fmt::format("%{:02X}", static_cast<uint8_t>(c))
                 : std::string(1, c);
  return plain + "'";
}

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

// The fingerprint keeps names apart that are long, or that differ only in case.
DatabaseJournal::DatabaseJournal(std::shared_ptr<SharedSession> shared, std::string schema,
                                 const std::string& scope)
    : shared_(std::move(shared)),
      schema_(std::move(schema)),
      scope_(literal(fmt::format("{} {}", scope.substr(0, 32), fingerprint(scope)))) {}

std::string DatabaseJournal::rows_in(const Session& session) const {
  return fmt::format("{} WHERE owner_name = {}", session.quote(journal_in(schema_)), scope_);
}

std::optional<std::string> DatabaseJournal::read(const std::string& name) {
  const std::map<std::string, std::string> records = read_all(name, /*wants_texts=*/true);
  return records.contains(name) ? std::optional(records.at(name)) : std::nullopt;
}

std::map<std::string, std::string> DatabaseJournal::read_all(const std::string& prefix, bool wants_texts) {
  std::map<std::string, std::string> records;
  if (!shared_->has_journal(schema_, /*creates=*/false)) return records;
  shared_->use([&](Session& session) {
    for (const auto& row : session.query(fmt::format("SELECT record_name, {} FROM {} AND record_name LIKE {}",
                                                     wants_texts ? "record_text" : "1", rows_in(session),
                                                     literal(prefix).insert(prefix.size() + 1, "%"))))
      records[row.at(0)] = percent_decode(row.at(1));
  });
  return records;
}

bool DatabaseJournal::create(const std::string& name, const std::string& text) {
  shared_->has_journal(schema_, /*creates=*/true);
  try {
    shared_->use([&](Session& session) {
      session.begin(Mode::append);
      insert(session, name, text);
      session.commit();
    });
    return true;
  } catch (const Error&) {
    const std::optional<std::string> found = read(name);
    if (!found) throw;
    return found == text;
  }
}

void DatabaseJournal::write(const std::string& name, const std::string& text) {
  shared_->has_journal(schema_, /*creates=*/true);
  shared_->use([&](Session& session) {
    session.begin(Mode::append);
    erase(session, name);
    insert(session, name, text);
    session.commit();
  });
}

void DatabaseJournal::remove(const std::vector<std::string>& names) {
  shared_->use([&](Session& session) {
    session.begin(Mode::append);
    for (const std::string& name : names) erase(session, name);
    session.commit();
  });
}

void DatabaseJournal::insert(Session& session, const std::string& name, const std::string& text) const {
  session.run(fmt::format("INSERT INTO {} VALUES ({}, {}, {})", session.quote(journal_in(schema_)), scope_,
                          literal(name), literal(text)));
}

void DatabaseJournal::erase(Session& session, const std::string& name) const {
  session.run(fmt::format("DELETE FROM {} AND record_name = {}", rows_in(session), literal(name)));
}

bool DatabaseJournal::hold(Session& session, const std::string& name, const std::string& word) const {
  const std::string row =
      fmt::format("owner_name = {} AND record_name = {} AND record_text LIKE {}", scope_, literal(name),
                  literal(word).insert(word.size() + 1, "%").insert(1, "%"));
  session.run(fmt::format("UPDATE {} SET record_text = record_text WHERE {}",
                          session.quote(journal_in(schema_)), row));
  // MySQL counts only the rows that an UPDATE changes.
  return !session.query(fmt::format("SELECT 1 FROM {} WHERE {}", session.quote(journal_in(schema_)), row))
              .empty();
}

}  // namespace tablehaul
