#include "cli/jobs/job_journal.h"

#include <fmt/format.h>

#include "base/system.h"
#include "cli/endpoints/databases.h"
#include "cli/endpoints/stores.h"
#include "table/value_hash.h"

namespace tablehaul {
namespace {

constexpr std::string_view kRoundPrefix = "round-";

// Numbered, so that two processes which begin at once want the same name.
std::string round_name(uint64_t number) { return fmt::format("{}{:09}", kRoundPrefix, number); }
std::string table_name(const std::string& table) { return "table-" + fingerprint(table); }

}  // namespace

JobJournal::JobJournal(const JobFile& job, const MemoryBudget& budget, std::stop_token stop)
    : stop_(std::move(stop)), place_("the journal of " + job.name) {
  Options options = access_options(job);
  options.budget = budget;
  std::string& endpoint = options.endpoints[1];
  if (!job.values_of("journal").empty()) endpoint = job.values_of("journal").front();
  if (endpoint.empty() || is_redshift(endpoint) || is_teradata(endpoint))
    throw Error(Cause::usage, "the job has no destination that could keep its progress",
                "Name a folder for that, as journal.");
  if (is_database(endpoint)) {
    journal_ = std::make_unique<DatabaseJournal>(session_for(options), "", "job " + job.name);
    return;
  }
  // The folder that all tables' paths start with.
  Location root = locate(endpoint, options);
  root.key = folder_of(root.key.substr(0, root.key.find('{')));
  journal_ = make_store_journal(root / fmt::format("_job-{}/", job.name), stop_);
}

std::shared_ptr<SharedSession> JobJournal::session_for(const Options& options) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<SharedSession>& session = sessions_[options.endpoints[1]];
  if (const loading::Connect connect = session ? nullptr : connector_of_destination(options, stop_))
    session = std::make_shared<SharedSession>(connect, stop_);
  return session;
}

std::optional<JobRecord> JobJournal::latest() {
  const std::map<std::string, std::string> rounds =
      journal_->read_all(std::string(kRoundPrefix), /*wants_texts=*/true);
  if (rounds.empty()) return std::nullopt;
  number_ = parse_unsigned(rounds.rbegin()->first.substr(kRoundPrefix.size())).value_or(0);
  auto record = from_text<JobRecord>(rounds.rbegin()->second, place_);
  round_ = record.round;
  return record;
}

JobRecord JobJournal::begin(std::vector<SourceTable> tables) {
  const bool is_first = journal_->create(
      round_name(number_ + 1), to_text(JobRecord{.round = unique_id(), .tables = std::move(tables)}));
  if (is_first && number_ > 1) journal_->remove({round_name(number_ - 1)});
  return latest().value_or(JobRecord());
}

void JobJournal::update(const JobRecord& record) { journal_->write(round_name(number_), to_text(record)); }

std::optional<TableRecord> JobJournal::read(const std::string& table) {
  const std::optional<std::string> text = journal_->read(table_name(table));
  if (!text) return std::nullopt;
  auto record = from_text<TableRecord>(*text, place_);
  return record.round == round_ ? std::optional(std::move(record)) : std::nullopt;
}

void JobJournal::write(const std::string& table, const TableRecord& record) {
  journal_->write(table_name(table), to_text(record));
}

}  // namespace tablehaul
