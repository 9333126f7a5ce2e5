#include "db/mssql/browser.h"

#include <fmt/format.h>

#include "base/text.h"
#include "net/socket.h"

namespace tablehaul::mssql {

uint16_t find_instance_port(const Settings& settings, Deadline deadline, const std::stop_token& stop) {
  const std::string question = '\x04' + settings.instance + '\0';
  const std::optional<std::string> answer =
      ask_by_datagram(settings.host, settings.browser_port, question, deadline, stop);
  // The answer reads "ServerName;DB1;InstanceName;SALES;…;tcp;49172;;".
  constexpr std::string_view kPortName = ";tcp;";
  const std::string text = answer.value_or("");
  if (const size_t found = text.rfind(kPortName); found != std::string::npos) {
    const size_t start = found + kPortName.size();
    const uint64_t port = parse_unsigned(text.substr(start, text.find(';', start) - start)).value_or(0);
    if (port > 0 && port <= UINT16_MAX) return static_cast<uint16_t>(port);
  }
  throw Error(Cause::tcp,
              fmt::format("SQL Server Browser on {} (UDP {}) gave no TCP port for the instance {}",
                          settings.host, settings.browser_port, settings.instance),
              "Check the instance's name and that the Browser service runs, or give the port instead.");
}

}  // namespace tablehaul::mssql
