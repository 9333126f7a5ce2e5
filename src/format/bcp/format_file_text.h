#pragma once

// The two ways in which a format file is spelled.

#include "format/bcp/format_file.h"

namespace tablehaul::bcp {

std::vector<HostField> parse_plain_fields(std::string_view text);
std::vector<HostField> parse_xml_fields(std::string_view text);

std::string write_plain_fields(const std::vector<HostField>& fields);
std::string write_xml_fields(const std::vector<HostField>& fields);

}  // namespace tablehaul::bcp
