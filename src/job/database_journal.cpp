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

// For LIKE. Neither a record's name nor a plan's id holds a wildcard.
std::string starting_with(std::string_view text) { return literal(text).insert(text.size() + 1, "%"); }
std::string holding(std::string_view word) { return starting_with(word).insert(1, "%"); }

}  // namespace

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
                                                     starting_with(prefix))))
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

void DatabaseJournal::erase_all(Session& session, const std::string& prefix) const {
  session.run(fmt::format("DELETE FROM {} AND record_name LIKE {}", rows_in(session), starting_with(prefix)));
}

void DatabaseJournal::erase_if_holds(Session& session, const std::string& name,
                                     const std::string& word) const {
  session.run(fmt::format("DELETE FROM {} AND record_name = {} AND record_text LIKE {}", rows_in(session),
                          literal(name), holding(word)));
}

bool DatabaseJournal::hold(Session& session, const std::string& name, const std::string& word) const {
  const std::string row = fmt::format("owner_name = {} AND record_name = {} AND record_text LIKE {}", scope_,
                                      literal(name), holding(word));
  session.run(fmt::format("UPDATE {} SET record_text = record_text WHERE {}",
                          session.quote(journal_in(schema_)), row));
  // MySQL counts only the rows that an UPDATE changes.
  return !session.query(fmt::format("SELECT 1 FROM {} WHERE {}", session.quote(journal_in(schema_)), row))
              .empty();
}

}  // namespace tablehaul
