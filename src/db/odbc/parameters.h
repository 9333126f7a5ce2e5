#pragma once

// Rows as arrays of parameters. On the way, each value is its size in four bytes, or -1, and then what the
// driver is to get.

#include "db/load/session.h"
#include "db/odbc/connection.h"

namespace tablehaul::odbc {

void encode_values(const Product& product, const loading::ColumnType& type, const Column& values,
                   loading::Wire& wire, loading::Faults& faults);

class Inserter {
 public:
  Inserter(const Connection& connection, const std::string& sql,
           const std::vector<loading::TargetColumn>& columns);

  // Returns how many rows the driver says were inserted.
  uint64_t insert(std::string_view rows);

 private:
  struct Parameter {
    Type type;
    size_t width = 0;  // of its longest value in the block
    Buffer values;
    std::vector<SQLLEN> sizes;
  };

  size_t measure_block(std::string_view rows);
  const char* fill_block(const char* at, size_t count);
  uint64_t execute(size_t count);

  std::vector<Parameter> parameters_;
  std::vector<SQLUSMALLINT> statuses_;
  SQLULEN processed_ = 0;
  Statement statement_;
};

}  // namespace tablehaul::odbc
