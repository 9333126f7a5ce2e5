#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"

namespace tablehaul {

// A database URL as people type it: a password may hold @, / or # without being percent-encoded.
struct DatabaseUrl {
  std::string user;
  std::optional<std::string> password;
  std::string address;  // host, with its instance or port
  std::string database;
  NamedValues settings;
};

DatabaseUrl parse_database_url(std::string_view url);

// A % that two hex digits do not follow is itself.
std::string percent_decode(std::string_view text);

// Leaves only ASCII, so that a name in any encoding can go into JSON.
std::string percent_encode_beyond_ascii(std::string_view text);

// The lower-case scheme of "scheme://…", or nothing.
std::optional<std::string> scheme_of(std::string_view text);

// `argument` with everything that could be a password or token starred out, at the same length.
std::string mask_secrets(std::string_view argument);

// Whether a connection string has a password or token of its own.
bool sets_password(std::string_view connection_string);

// After a wrong separator, a secret becomes part of the value before it, which would then be shown.
void refuse_stray_secrets(const NamedValues& settings);

// Whether the unknown setting at `index` may be the rest of a password that was not quoted.
bool may_be_part_of_secret(const NamedValues& settings, size_t index);

// Paths are shown and stored, so a mistyped URL or connection string must not pass for one.
void refuse_secrets_in_path(std::string_view path);

}  // namespace tablehaul
