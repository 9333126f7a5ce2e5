#include "format/file_name.h"

#include <filesystem>

#include "base/text.h"

namespace tablehaul {

NameMeaning meaning_of_name(const std::string& key) {
  std::filesystem::path name = std::filesystem::path(to_lower(key)).filename();
  const auto has_extension = [&](std::string_view list) {
    return name.has_extension() && list.contains(name.extension().string() + " ");
  };
  NameMeaning meaning;
  if (has_extension(".gz .gzip ")) meaning.codec = Codec::gzip;
  if (has_extension(".zst .zstd ")) meaning.codec = Codec::zstd;
  if (has_extension(".bz2 .xz .zip .lz4 .avro .orc .xls .xlsx "))
    meaning.foreign_extension = name.extension();
  if (meaning.codec || has_extension(".bz2 ")) name.replace_extension();
  if (has_extension(".csv ")) meaning.format = "csv";
  if (has_extension(".tsv .tab ")) meaning.format = "tsv";
  if (has_extension(".jsonl .ndjson .json ")) meaning.format = "jsonl";
  if (has_extension(".parquet .pq ")) meaning.format = "parquet";
  return meaning;
}

}  // namespace tablehaul
