#pragma once

#include "db/load/session.h"

namespace tablehaul {

struct CatalogSql;

// What a migration asks a database: which tables it has, how they refer to each other, and where their rows
// lie.
class Catalog {
 public:
  explicit Catalog(std::unique_ptr<loading::Session> session);

  // ODBC reaches databases whose SQL we do not know. Then only `session` may be used.
  bool is_known() const { return sql_ != nullptr; }
  loading::Session& session() const { return *session_; }

  struct Table {
    loading::TableName name;
    uint64_t bytes = 0;  // roughly
    uint64_t id = 0;     // only if others inherit from it, so that it shows their rows too
  };
  std::vector<Table> tables() const;

  // Each table that has a foreign key, and the one that it refers to.
  std::vector<std::pair<loading::TableName, loading::TableName>> references() const;

  // The first column of the partitioning, or else of the clustered or primary key. Empty if there is none.
  std::string natural_key(const loading::TargetTable& table) const;

  // One state of the database for many connections.
  struct View {
    std::string consistency;
    std::string snapshot;       // for Selection
    bool outlives_run = false;  // otherwise it ends with this Catalog
  };
  std::optional<View> share_view(const loading::TargetTable& table, bool must_outlive_run) const;
  // How the user could make one.
  std::string advice_on_views() const;

  // Values of `column` are a tag and text, so that a stored one can never be more than a literal.

  // At most `count - 1` ascending values, which cut the selected rows into runs of about the same length.
  std::vector<std::string> boundaries(const Selection& selection, const loading::TargetTable& table,
                                      const loading::TargetColumn& column, size_t count) const;
  std::optional<std::string> highest(const Selection& selection, const loading::TargetColumn& column) const;
  // The condition that no open transaction can still commit a lower value. Empty if that cannot be told.
  std::string is_settled(const loading::TargetColumn& column) const;
  bool has_rows(const Selection& selection) const;

  // Closes the connection, and so any view. After that, only these two may be called.
  void disconnect() { session_.reset(); }
  std::string quote(const std::string& column) const { return quoting_.name(column); }
  // Such as "id" >= '7'.
  std::string compare(const std::string& column, std::string_view operation, const std::string& value) const;

 private:
  std::string literal_of(const std::string& value) const;
  std::string with_name(std::string_view sql, const loading::TargetTable& table) const;
  std::string tagged(const loading::TargetColumn& column, std::string text) const;

  std::unique_ptr<loading::Session> session_;
  Quoting quoting_;
  const CatalogSql* sql_;
};

}  // namespace tablehaul
