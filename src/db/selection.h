#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tablehaul {

enum class Isolation : uint8_t { snapshot, read_committed, repeatable_read, serializable, read_uncommitted };

Isolation parse_isolation(std::string_view name);
std::string_view name_of(Isolation isolation);  // read-committed
std::string sql_of(Isolation isolation);        // READ COMMITTED

// What to read from a database: a table, or else a query that is sent as it is.
struct Selection {
  std::vector<std::string> table;  // the parts of its name, such as {"dbo", "orders"}
  std::vector<std::string> columns;
  std::string where;
  std::string query;
  std::optional<Isolation> isolation;
  std::string snapshot;  // that another connection to PostgreSQL has exported
};

// Splits at `separator`. A name that holds it may be in [brackets], "quotes" or `backticks`.
std::vector<std::string> split_names(std::string_view text, char separator);

// How a database quotes names.
struct Quoting {
  char open;
  char close;

  std::string name(std::string_view text) const;
  std::string names(std::span<const std::string> list, std::string_view separator) const;
};

inline constexpr Quoting kDoubleQuotes{.open = '"', .close = '"'};

// Narrows the selection to the rows that also meet `condition`.
Selection narrowed(Selection selection, const std::string& condition);

// SELECT `select_list` from the table, with its condition. An empty list means the selection's columns.
std::string select_statement(const Selection& selection, Quoting quoting, std::string select_list = {});

}  // namespace tablehaul
