#pragma once

#include "format/delimited/dialect.h"
#include "pipeline/destination.h"

namespace tablehaul::redshift {

// A column as Redshift is to get it.
struct Fitting {
  Field field;
  size_t most_bytes = 0;  // of text or binary
  bool is_ascii = false;  // as Redshift's CHAR is
};

// For a column that Redshift does not have yet.
Fitting usual_fitting(const Field& field, const Dialect& dialect);

// Converts rows to the types of `columns`, and stops at whatever COPY would cut or misread, unless that loss
// is allowed. Without `can_change`, the files are there already.
std::unique_ptr<Writer> make_value_fitter(const MakeWriter& make_writer, const Schema& source,
                                          std::vector<Fitting> columns, const Dialect& dialect,
                                          bool can_change, Losses& losses);

}  // namespace tablehaul::redshift
