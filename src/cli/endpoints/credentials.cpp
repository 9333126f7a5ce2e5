#include "cli/endpoints/credentials.h"

#include <map>
#include <mutex>

#include "base/system.h"
#include "cli/secrets.h"

namespace tablehaul {
namespace {

// A run may connect several times, but a prompt or a pipe answers only once.
std::optional<std::string> only_once(const std::string& question,
                                     const std::function<std::optional<std::string>()>& ask) {
  static std::mutex mutex;
  static std::map<std::string, std::optional<std::string>> answers;
  const std::scoped_lock lock(mutex);
  if (!answers.contains(question)) answers[question] = ask();
  return answers[question];
}

std::optional<std::string> find(const Secrets& secrets, const std::string& into_file, const std::string& file,
                                const std::string& name) {
  const auto from = [](const std::string& path, const std::string& variable) {
    return path.empty() ? environment(variable.c_str())
                        : only_once(path, [&] { return read_secret_file(path); });
  };
  const std::optional<std::string> own =
      secrets.is_destination ? from(into_file, "TABLEHAUL_INTO_" + name) : std::nullopt;
  return own || !secrets.takes_plain_ones ? own : from(file, "TABLEHAUL_" + name);
}

}  // namespace

std::string Secrets::token_file() const {
  if (is_destination && !options.into_access_token_file.empty()) return options.into_access_token_file;
  return takes_plain_ones ? options.access_token_file : "";
}

std::optional<std::string> Secrets::token() const {
  return find(*this, options.into_access_token_file, options.access_token_file, "ACCESS_TOKEN");
}

std::optional<std::string> Secrets::password() const {
  if (options.password) return options.password;
  return find(*this, options.into_password_file, options.password_file, "PASSWORD");
}

std::optional<std::string> prompt_once(const std::string& account, const std::stop_token& stop) {
  return only_once(account, [&] { return prompt_for_password(account, stop); });
}

}  // namespace tablehaul
