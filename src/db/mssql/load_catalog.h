#pragma once

#include <map>

#include "db/load/target.h"
#include "db/mssql/connection.h"

namespace tablehaul::mssql {

// What a load asks of the system views. It needs no permission to read the tables themselves.
class LoadCatalog {
 public:
  explicit LoadCatalog(Connection& connection);

  const loading::Collation& default_collation() const { return default_collation_; }
  bool ignores_case() const { return ignores_case_; }
  bool is_babelfish() const { return is_babelfish_; }
  // Whether external tables are made by CREATE EXTERNAL TABLE AS SELECT, and not by INSERT.
  bool exports_by_select() const { return exports_by_select_; }
  const std::string& identity() const { return identity_; }

  loading::TargetTable describe(const loading::TableName& name);

  // Whether TRUNCATE is allowed, and does no more than DELETE would.
  bool can_truncate(const loading::TableName& name);

  struct Reference {
    loading::TableName table;
    std::string constraint;
    bool is_trusted;
  };
  // The enabled foreign keys of other tables that refer to it.
  std::vector<Reference> references_to(const loading::TableName& name);

 private:
  loading::Collation collation_named(const std::string& name);

  Connection& connection_;
  std::string default_schema_;
  std::string identity_;
  loading::Collation default_collation_;
  bool ignores_case_ = true;
  bool is_babelfish_ = false;
  bool exports_by_select_ = false;
  std::map<std::string, std::string> collations_;  // their five bytes, by name
};

}  // namespace tablehaul::mssql
