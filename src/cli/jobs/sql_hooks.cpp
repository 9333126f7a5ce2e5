#include "cli/jobs/sql_hooks.h"

#include <fmt/format.h>

#include "cli/endpoints/databases.h"

namespace tablehaul {

void run_sql_hooks(const Settings& settings, const std::string& when, const Options& options,
                   const std::stop_token& stop) {
  for (const bool is_for_source : {true, false}) {
    const Setting* hook = find_setting(settings, is_for_source ? "source-" + when : when);
    if (hook == nullptr) continue;
    const loading::Connect connect =
        (is_for_source ? connector_of_source : connector_of_destination)(options, stop);
    if (!connect)
      throw Error(Cause::usage, fmt::format("{}: {} is SQL for the {}, which cannot run any", hook->place,
                                            hook->name, is_for_source ? "source" : "destination"));
    const std::unique_ptr<loading::Session> session = connect(stop);
    try {
      for (const std::string& statement : hook->values) session->run(statement);
    } catch (const Error& failure) {
      throw Error(failure.cause(), fmt::format("{}: {}", hook->place, failure.what()), failure.remedy());
    }
  }
}

bool has_sql_hooks(const Settings& settings, const std::string& when) {
  return find_setting(settings, when) != nullptr || find_setting(settings, "source-" + when) != nullptr;
}

}  // namespace tablehaul
