#pragma once

#include <memory>

#include "format/row_formatter.h"

namespace tablehaul {

// An object on each line, with every field. Numbers are bare, with all their digits.
std::unique_ptr<RowFormatter> make_json_formatter(const Schema& schema, Losses& losses);

}  // namespace tablehaul
