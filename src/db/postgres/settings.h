#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace tablehaul::postgres {

struct Settings {
  std::map<std::string, std::string> keywords;  // libpq's
  bool is_redshift = false;
  // Called if the server wants a password and libpq has found none.
  std::function<std::optional<std::string>()> ask_password;

  // A keyword's value, or else libpq's default from the environment or a service file.
  std::string effective(const std::string& keyword) const;

  // As a URL without secrets.
  std::string describe() const;
};

// Reads a postgres:// or redshift:// URL. Unlike libpq's own default, a server on another machine must then
// show a trusted certificate, unless the URL or the environment sets sslmode.
Settings parse_endpoint(std::string_view url);

}  // namespace tablehaul::postgres
