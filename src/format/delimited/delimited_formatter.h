#pragma once

#include <memory>

#include "format/delimited/dialect.h"
#include "format/row_formatter.h"

namespace tablehaul {

std::unique_ptr<RowFormatter> make_delimited_formatter(const Dialect& dialect, const Schema& schema,
                                                       Losses& losses);

}  // namespace tablehaul
