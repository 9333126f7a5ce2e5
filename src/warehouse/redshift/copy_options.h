#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dataset/output_options.h"
#include "db/load/target.h"

namespace tablehaul::redshift {

// Redshift takes a backslash in a literal for an escape.
std::string literal(std::string_view text);

// Options of COPY. Only known ones get in, and their values are written anew, so nothing of the text that
// they came from stays SQL.
class CopyOptions {
 public:
  // What an option decides.
  enum class Role : uint8_t { dialect, compression, lossy, tuning, access, refused };

  // As a user types them. Credentials are refused.
  static CopyOptions parse(std::string_view text);
  // Those that load files of ours.
  static CopyOptions for_files(const Dialect& dialect, Codec codec);
  // SCT's, unless it is set up otherwise.
  static CopyOptions usual_for_sct();

  bool has(const std::string& keyword) const { return values_.contains(keyword); }
  std::optional<std::string> value(const std::string& keyword) const;
  void set(const std::string& keyword, std::string value = {}) { values_[keyword] = std::move(value); }
  void remove(const std::string& keyword) { values_.erase(keyword); }

  std::vector<std::string> keywords(Role role) const;
  void remove(Role role);
  // They take the place of any of the same name, and a compression of any other.
  void add(const CopyOptions& others);

  // Refuses what Redshift would.
  void check() const;
  bool skips_bad_rows() const;
  bool is_columnar() const { return has("PARQUET") || has("ORC"); }

  // Each as SQL, in a fixed order.
  std::vector<std::string> clauses() const;

  bool operator==(const CopyOptions&) const = default;

 private:
  std::map<std::string, std::string> values_;
};

// What the user adds to every COPY.
struct CopySettings {
  std::string iam_role = "default";
  CopyOptions options;
  std::optional<bool> keeps_ids;  // EXPLICIT_IDS
};

// A usage error unless it is `default`, or the ARNs of a chain of roles.
std::string checked_role(std::string_view text);

using loading::TableName;

std::string in_sql(const TableName& name);

struct CopyStatement {
  TableName table;
  std::vector<std::string> columns;  // none for all
  std::string url;
  bool is_manifest = true;
  std::string iam_role;
  CopyOptions options;

  // Takes the columns and options from the COPY in a script, and never its credentials. `url` names it in
  // errors.
  static CopyStatement parse(std::string_view script, const std::string& url);

  // Adds the settings, and checks the result.
  void apply(const CopySettings& settings);

  std::string sql() const;
};

}  // namespace tablehaul::redshift
