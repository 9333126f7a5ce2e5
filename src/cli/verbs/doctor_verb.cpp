#include <fmt/format.h>

#include "base/system.h"
#include "cli/console/report.h"
#include "cli/endpoints/databases.h"
#include "cli/endpoints/sources.h"
#include "cli/endpoints/stores.h"
#include "cli/verbs/verbs.h"
#include "store/stream_store.h"

namespace tablehaul {
namespace {

std::string_view label_of(Cause step) {
  if (step == Cause::dns) return "DNS";
  if (step == Cause::tcp) return "TCP";
  return step == Cause::tls ? "TLS" : name_of(step);
}

void examine_database(const Options& given, const StepReport& report, const std::stop_token& stop) {
  Options options = given;
  const bool has_table = !options.selection.table.empty();
  if (has_table) {
    options.selection.where = "1 = 0";
  } else {
    // SQLite reads its file only for a query that needs it.
    options.selection.query =
        given.endpoints[0].starts_with("sqlite:") ? "SELECT count(*) FROM sqlite_master" : "SELECT 1";
  }
  const std::unique_ptr<Source> source = make_source(options.endpoints[0], options, {.report = report}, stop);
  const Plan plan = source->plan(stop);
  const std::unique_ptr<Reader> reader = source->open(plan.units.front(), stop);
  Losses none;
  for (const std::unique_ptr<Chunk> chunk = reader->make_chunk(none); chunk->read(kMiB);)
    throw_if_stopped(stop);
  report(Cause::permission, has_table ? fmt::format("the table's {} columns can be read, under {}",
                                                    reader->schema().size(), plan.consistency)
                                      : "a query runs; add --table to test a table");
}

void examine_store(const Options& options, const StepReport& report, const std::stop_token& stop) {
  const Location location = locate(options.endpoints[0], options);
  probe_store(options.endpoints[0], options, report, stop);
  if (is_stream(location.key)) throw Error(Cause::usage, "a pipe or a device has nothing to test");
  Store& store = *location.store;
  const std::string folder = folder_of(location.key);
  const std::string key = folder + "_doctor-" + unique_id();
  store.write_whole(key, "test", Precondition::absent(), stop);
  const std::optional<ObjectInfo> written = store.stat(key, stop);
  const bool reads_back = written && store.read_whole(*written, stop) == "test";
  store.remove({&key, 1});
  if (!reads_back) throw Error(Cause::io, "a test file was written, but did not read back");
  report(Cause::permission, "a test file was written, listed, read and removed");
}

}  // namespace

int run_doctor_verb(const Options& options, const std::stop_token& stop) {
  Json outcome{{"status", "complete"}, {"steps", Json::array()}};
  const auto show = [&](Cause step, bool is_ok, const std::string& detail) {
    outcome["steps"].push_back({{"step", name_of(step)}, {"ok", is_ok}, {"detail", detail}});
    if (!options.json)
      fmt::print("{:<11} {:<7}{}\n", label_of(step), is_ok ? "ok" : "FAILED", is_ok ? detail : "");
    std::fflush(stdout);
  };
  const StepReport report = [&](Cause step, const std::string& detail) { show(step, true, detail); };
  int exit_code = kExitComplete;
  try {
    (is_database(options.endpoints[0]) ? examine_database : examine_store)(options, report, stop);
  } catch (const std::exception& thrown) {
    const Error failure = as_error(thrown);
    if (failure.cause() != Cause::usage) show(failure.cause(), false, failure.what());
    outcome["status"] = "failed";
    outcome["error"] = to_json(failure);
    exit_code = report_failure(failure);
  }
  if (options.json) print_json(stdout, outcome);
  return exit_code;
}

}  // namespace tablehaul
