#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

#include "db/load/load_options.h"
#include "db/load/target.h"
#include "db/load/wire.h"
#include "db/selection.h"

namespace tablehaul::loading {

// A small result as text, with NULL as empty text.
using Rows = std::vector<std::vector<std::string>>;

// Tables of our own are named with this, the run's id, and a suffix.
inline constexpr std::string_view kOwnPrefix = "_tablehaul_";

struct Traits {
  std::string_view product;
  Quoting quoting;
  size_t longest_name = SIZE_MAX;
  bool counts_name_in_bytes = false;
  bool ignores_case = false;             // of names
  bool prefers_sized_strings = false;    // because unsized ones are slow
  bool has_one_writer = false;           // which a reader of the same database would hold up
  bool adds_key_last = true;             // because that is faster, and lets key columns widen
  bool mixes_nulls_and_defaults = true;  // a bulk statement can keep one column's NULLs and omit another
  bool has_infinity = false;             // among dates, and NaN among decimals
};

// Where a column has such values, they are stored as these.
inline constexpr Int128 kDecimalNaN = static_cast<Int128>(UInt128{1} << 127);
template <class T>
inline constexpr T kEndOfTime = std::numeric_limits<T>::max();

// One bulk statement.
struct Bulk {
  TableName table;
  std::vector<TargetColumn> columns;
  BulkHints hints;
  bool omits_defaults = false;  // some column that it leaves out has one
  bool is_batched = false;      // the user says how many rows a statement takes
};

enum class Purpose : uint8_t { target, stage };

// A connection that loads, and all that the load strategy knows of one kind of database.
// Destroying it rolls back whatever it has not committed.
class Session {
 public:
  virtual ~Session() = default;

  virtual const Traits& traits() const = 0;
  virtual void obey(const std::stop_token& stop) = 0;

  // ---- Types and values. Any thread may call these at any time.

  // The nearest type that there is. It may be narrower, as where times keep fewer digits.
  virtual ColumnType type_for(const Type& type, const Storage& storage) const = 0;
  // `values` are of the column's logical type. One that it still cannot hold is a fault, with any bytes.
  virtual void encode(const ColumnType& type, const Column& values, Wire& wire, Faults& faults) const = 0;
  virtual std::string row_start(size_t columns) const = 0;

  // ---- The catalog.

  virtual Rows query(const std::string& sql) = 0;
  virtual TargetTable describe(const TableName& name) = 0;
  // The same for every connection to one database, whatever its address.
  virtual std::string identity() = 0;

  // ---- Bulk loading. Nothing else may be sent between `begin_bulk` and `end_bulk`.

  virtual std::string bulk_statement(const Bulk& bulk) const = 0;
  virtual void begin_bulk(const Bulk& bulk) = 0;
  // Takes whole rows. Returns false if it is time to end the statement and hear the server's verdict.
  virtual bool send(std::string_view rows) = 0;
  // Returns the server's count of rows.
  virtual uint64_t end_bulk() = 0;

  // ---- Tables. The defaults are standard SQL.

  virtual TableName temporary(const std::string& name) const = 0;
  virtual void create(const TargetTable& table, Purpose purpose);
  virtual void create_external(const TargetTable& table, const ExternalPlace& place,
                               const std::string& select);
  // Widens columns, and adds those at the end of `to`.
  virtual void alter(const TargetTable& from, const TargetTable& to);
  virtual void rename(const TableName& from, const TableName& to);
  // Keeps other loads out until the transaction ends.
  virtual void lock(const TargetTable& /*table*/) {}
  // Removes every row, without touching those that refer to them. `check_references` checks those later.
  virtual void clear(const TargetTable& table) = 0;
  // Returns how many rows it added.
  virtual uint64_t insert(const TargetTable& table, const std::vector<TargetColumn>& columns,
                          const std::string& select);
  virtual std::string update_verb(const TableName& /*table*/) const { return "UPDATE"; }
  // Before an upsert: makes staged keys compare equal to those that have their value.
  virtual void align_keys(const TargetTable& /*table*/, const TableName& /*stage*/,
                          const std::vector<TargetColumn>& /*key*/) {}
  // Makes sure that the next identity value is past those that were loaded.
  virtual void advance_identity(const TargetTable& /*table*/, const TargetColumn& /*column*/) {}
  virtual std::string first_row_of(const std::string& select) const { return select + " LIMIT 1"; }

  // ---- The transaction.

  virtual void begin(Mode mode) = 0;
  virtual void check_references() = 0;
  // Before `commit`. Returns what `has_committed` will need.
  virtual std::string leave_receipt(const std::string& /*run*/, const std::string& /*schema*/) { return {}; }
  virtual void commit() { run("COMMIT"); }
  // From a new session. Nothing while it cannot be told.
  virtual std::optional<bool> has_committed(const std::string& /*run*/, const std::string& /*receipt*/) {
    return std::nullopt;
  }

  // ---- What crashed runs leave. A run holds a claim on its id for as long as its session lasts.

  virtual bool try_claim(const std::string& /*run*/) { return false; }
  virtual std::vector<TableName> own_tables() { return {}; }

  // ---- Written once, on the above.

  // In a dry run, statements that would change anything go here instead.
  void write_to_script(std::vector<std::string>& script) { script_ = &script; }
  bool is_dry() const { return script_ != nullptr; }

  // Returns how many rows the last statement changed.
  uint64_t run(const std::string& sql);
  // The first row, if there is one. In a dry run there is none.
  std::optional<std::vector<std::string>> probe(const std::string& select);

  std::string quote(std::string_view name) const { return traits().quoting.name(name); }
  std::string quote(const TableName& name) const;
  std::string quote(const std::vector<TargetColumn>& columns) const;
  // Why the database would refuse this name or cut it short, if it would.
  std::optional<std::string> fault_in_name(std::string_view name) const;

 protected:
  virtual uint64_t execute(const std::string& sql) = 0;
  virtual std::string widening(const TableName& table, const TargetColumn& column) const;
  virtual std::string collate(const TableName& table, const ColumnType& type) const;
  std::string define(const TableName& table, const TargetColumn& column) const;
  std::string define(const TargetTable& table) const;

 private:
  std::vector<std::string>* script_ = nullptr;
};

using Connect = std::function<std::unique_ptr<Session>(const std::stop_token&)>;

}  // namespace tablehaul::loading
