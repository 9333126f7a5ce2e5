#include "dataset/manifest.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "bytes/encoding.h"

namespace tablehaul {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kChecksumPrefix = "crc32:";

Json character_to_json(std::optional<char> character) {
  return character ? Json(std::string(1, *character)) : Json();
}

Json dialect_to_json(const Dialect& dialect) {
  if (!dialect.is_delimited()) return {{"format", dialect.format}, {"encoding", dialect.encoding}};
  return {{"format", dialect.format},
          {"delimiter", dialect.delimiter},
          {"row_terminator", dialect.row_terminator},
          {"quote", character_to_json(dialect.quote)},
          {"escape", character_to_json(dialect.escape)},
          {"null", dialect.null},
          {"header", dialect.header},
          {"encoding", dialect.encoding}};
}

Dialect dialect_from_json(const Json& json) {
  const auto text = [&](const char* name) {
    return json.at(name).is_null() ? "" : json.at(name).get<std::string>();
  };
  const std::string encoding = checked_dialect_encoding(text("encoding"));
  if (!json.contains("delimiter")) return Dialect::of(text("format"), {.encoding = encoding});
  return Dialect::of(text("format"), {.delimiter = text("delimiter"),
                                      .row_terminator = text("row_terminator"),
                                      .quote = text("quote"),
                                      .escape = text("escape"),
                                      .null = text("null"),
                                      .header = json.at("header").get<bool>(),
                                      .encoding = encoding});
}

Part part_from_json(const Json& json) {
  Part part{.path = json.at("path"), .rows = json.at("rows"), .bytes = json.at("bytes")};
  if (!part.path.starts_with(kPartPrefix) || part.path.find_first_of({"/\0", 2}) != std::string::npos) {
    throw std::invalid_argument(fmt::format("'{}' is not a part in the dataset's own folder", part.path));
  }
  const std::string checksum = json.at("checksum");
  const std::string crc = parse_hex(checksum.substr(kChecksumPrefix.size())).value_or("");
  if (!checksum.starts_with(kChecksumPrefix) || crc.size() != sizeof part.crc) {
    throw std::invalid_argument(fmt::format("'{}' is not a checksum", checksum));
  }
  part.crc = std::byteswap(load<uint32_t>(crc.data()));
  return part;
}

Json profile_to_json(const TableProfile& profile) {
  Json columns = Json::array();
  for (const ColumnProfile& column : profile.columns) {
    columns.push_back({{"values", column.values},
                       {"has_empty", column.has_empty},
                       {"most_bytes", column.most_bytes},
                       {"most_utf16_units", column.most_units},
                       {"seen_type", column.seen_type ? Json(name_of(*column.seen_type)) : Json()}});
  }
  return {{"for", profile.audience}, {"rows", profile.rows}, {"columns", std::move(columns)}};
}

TableProfile profile_from_json(const Json& json, size_t column_count) {
  TableProfile profile{.audience = json.at("for"), .rows = json.at("rows")};
  for (const Json& column : json.at("columns")) {
    const Json& type = column.at("seen_type");
    profile.columns.push_back(
        {.values = column.at("values"),
         .has_empty = column.at("has_empty"),
         .most_bytes = column.at("most_bytes"),
         .most_units = column.at("most_utf16_units"),
         .seen_type = type.is_null() ? std::nullopt : std::optional(type_named(type.get<std::string>()))});
  }
  if (profile.columns.size() != column_count) throw std::invalid_argument("its profile is of other columns");
  return profile;
}

Manifest manifest_from_json(const Json& json) {
  if (json.at("format_version") != Manifest::kFormatVersion) {
    throw std::invalid_argument("its format_version needs a later tablehaul");
  }
  Manifest manifest;
  for (const Json& field : json.at("schema")) {
    manifest.schema.push_back({.name = field.at("name"),
                               .type = type_named(field.at("type").get<std::string>()),
                               .nullable = field.at("nullable"),
                               .source_type = field.at("source_type")});
  }
  manifest.dialect = dialect_from_json(json.at("dialect"));
  manifest.codec = parse_codec(json.at("compression").get<std::string>());
  manifest.consistency = json.at("consistency");
  for (size_t loss = 0; loss < kLossNames.size(); ++loss) {
    manifest.losses.at(loss) = json.at("losses").value(kLossNames.at(loss), uint64_t{0});
  }
  for (const Json& part : json.at("parts")) manifest.parts.push_back(part_from_json(part));
  if (json.contains("profile"))
    manifest.profile = profile_from_json(json.at("profile"), manifest.schema.size());
  manifest.plan = json.value("plan", "");
  if (json.contains("watermark")) manifest.watermark = json.at("watermark").dump();
  return manifest;
}

}  // namespace

Manifest Manifest::of(const OutputOptions& options) {
  if (options.mode == Mode::upsert)
    throw Error(Cause::usage, "a dataset has no key to upsert by", "Use --mode append or --mode replace.");
  return {.dialect = options.dialect, .codec = options.compression.codec};
}

void Manifest::add_schema(const Schema& added, const std::string& url) {
  if (schema.empty()) schema = added;
  // In a native file, NOT NULL changes the layout.
  if (!same_columns(schema, added) ||
      (dialect.is_native() && !std::ranges::equal(schema, added, {}, &Field::nullable, &Field::nullable))) {
    throw Error(Cause::conflict, "the source's columns differ from those of " + url,
                "Select the same names and types in the same order, or pass --mode replace.");
  }
  for (size_t index = 0; index < added.size(); ++index) schema[index].nullable |= added[index].nullable;
}

void Manifest::add_parts(std::span<const Part> added, const std::string& their_consistency) {
  consistency = parts.empty() ? their_consistency : "appended";
  parts.insert(parts.end(), added.begin(), added.end());
}

std::string Manifest::to_json() const {
  Json fields = Json::array();
  for (const Field& field : schema) {
    fields.push_back({{"name", field.name},
                      {"type", name_of(field.type)},
                      {"nullable", field.nullable},
                      {"source_type", field.source_type}});
  }
  Json changed = Json::object();
  for (size_t loss = 0; loss < kLossNames.size(); ++loss) {
    if (losses.at(loss) > 0) changed[kLossNames.at(loss)] = losses.at(loss);
  }
  Json listed = Json::array();
  uint64_t rows = 0;
  for (const Part& part : parts) {
    listed.push_back({{"path", part.path},
                      {"rows", part.rows},
                      {"bytes", part.bytes},
                      {"checksum", fmt::format("{}{:08x}", kChecksumPrefix, part.crc)}});
    rows += part.rows;
  }
  Json json{{"format_version", kFormatVersion}, {"rows", rows},
            {"schema", std::move(fields)},      {"dialect", dialect_to_json(dialect)},
            {"compression", name_of(codec)},    {"consistency", consistency},
            {"losses", std::move(changed)},     {"parts", std::move(listed)}};
  if (profile) json["profile"] = profile_to_json(*profile);
  if (!plan.empty()) json["plan"] = plan;
  if (!watermark.empty()) json["watermark"] = Json::parse(watermark);
  return json.dump(2) + "\n";
}

Manifest Manifest::from_json(std::string_view json, const std::string& url) {
  try {
    return manifest_from_json(Json::parse(json));
  } catch (const std::exception& problem) {
    throw Error(Cause::value, fmt::format("{} is not a usable manifest: {}", url, problem.what()),
                "Restore it, or write the dataset again with --mode replace.");
  }
}

std::optional<Manifest> read_manifest(const Location& folder, const std::stop_token& stop) {
  const Location file = folder / kManifestName;
  const std::optional<ObjectInfo> object = file.store->stat(file.key, stop);
  if (!object) return std::nullopt;
  return Manifest::from_json(file.store->read_whole(*object, stop), file.url());
}

std::string checked_dialect_encoding(const std::string& name) {
  return name == kNetezzaEncoding ? name : checked_encoding(name);
}

}  // namespace tablehaul
