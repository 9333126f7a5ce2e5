#include "db/load/commit.h"

#include <fmt/format.h>

#include <map>

#include "base/system.h"

namespace tablehaul::loading {
namespace {

using namespace std::chrono_literals;

// Long enough for a server to notice that the old connection is gone, or for most failovers.
constexpr auto kPatience = 90s;

std::optional<bool> find_out(const Connect& connect, const std::string& run, const std::string& receipt,
                             const std::stop_token& stop) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  for (auto pause = 50ms; !receipt.empty() && std::chrono::steady_clock::now() < deadline;
       pause = std::min(2 * pause, 2000ms)) {
    try {
      if (const std::optional<bool> outcome = connect(stop)->has_committed(run, receipt)) return outcome;
    } catch (const Error& failure) {
      if (failure.cause() == Cause::missing) break;
    }
    if (!sleep_for(pause, stop)) break;
  }
  return std::nullopt;
}

// The run in _tablehaul_RUN_SUFFIX.
std::optional<std::string> run_of(std::string_view table) {
  constexpr size_t kIdSize = 16;
  if (!table.starts_with(kOwnPrefix) || table.size() < kOwnPrefix.size() + kIdSize + 2) return std::nullopt;
  const std::string_view id = table.substr(kOwnPrefix.size(), kIdSize);
  const std::string_view suffix = table.substr(kOwnPrefix.size() + kIdSize);
  const bool is_ours =
      parse_hex(id) && (suffix == "_commit" || (suffix[0] == '_' && parse_unsigned(suffix.substr(1))));
  return is_ours ? std::optional<std::string>(id) : std::nullopt;
}

}  // namespace

bool commit_or_find_out(Session& session, const Connect& connect, const std::string& run,
                        const std::string& schema, LoadReport& report, const std::stop_token& stop) {
  const std::string receipt = session.is_dry() ? "" : session.leave_receipt(run, schema);
  throw_if_stopped(stop);
  session.obey({});  // an interruption would leave the outcome unknown
  try {
    session.commit();
  } catch (const Error& failure) {
    const bool is_refusal = !failure.retry_may_help() && failure.cause() != Cause::protocol;
    if (is_refusal || session.traits().has_one_writer) throw;
    const std::optional<bool> has_committed = find_out(connect, run, receipt, stop);
    if (!has_committed) {
      throw Error(
          Cause::server,
          fmt::format("the commit may or may not have gone through, and the server cannot tell us: {}",
                      failure.what()),
          "The table has all of the new rows or none. Look at it before you append again.");
    }
    if (!*has_committed) {
      throw Error(failure.cause(),
                  fmt::format("the commit did not go through, so nothing has changed: {}", failure.what()),
                  "Run it again.", Error::Retry::may_help);
    }
    report.notes.emplace_back(
        "the connection was lost during the commit, but the server confirms that it went through");
    return false;
  }
  return true;
}

void drop_leftovers(Session& session, const std::optional<std::string>& run, LoadReport& report) {
  const auto ignoring_refusals = [](auto action) {
    try {
      action();
    } catch (const Error& failure) {
      if (failure.cause() == Cause::interrupted) throw;
    }
  };
  std::vector<TableName> tables;
  std::map<std::string, bool> is_over;
  ignoring_refusals([&] { tables = session.own_tables(); });
  for (const TableName& table : tables) {
    const std::optional<std::string> owner = run_of(table.table);
    ignoring_refusals([&] {
      if (!owner) return;
      if (!is_over.contains(*owner)) is_over[*owner] = run ? owner == run : session.try_claim(*owner);
      if (!is_over[*owner]) return;
      session.run("DROP TABLE " + session.quote(table));
      if (!run)
        report.notes.push_back(fmt::format("dropped {}, which an earlier run had left", table.shown()));
    });
  }
}

}  // namespace tablehaul::loading
