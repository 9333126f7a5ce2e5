#include "format/parquet/footer.h"

#include <ranges>

namespace tablehaul::parquet {
namespace {

ChunkPlace read_chunk(ThriftReader& in, uint64_t file_size) {
  ChunkPlace chunk;
  in.structure([&](int outer) {
    if (outer == 1 && !in.binary().empty()) throw corrupt("its data is in other files");
    if (outer != 3) return;
    in.structure([&](int field) {
      if (field == 4) chunk.codec = static_cast<PageCodec>(in.size());
      if (field == 6 || field == 7) (field == 6 ? chunk.unpacked_size : chunk.size) = in.size();
      if (field != 9 && field != 11) return;
      // The first of the data and dictionary pages. Some writers say 0 for a page that is absent.
      const size_t offset = in.size();
      if (offset > 0 && (chunk.start == 0 || offset < chunk.start)) chunk.start = offset;
    });
  });
  if (chunk.start + chunk.size > file_size) throw corrupt("a column lies past its end");
  return chunk;
}

RowGroup read_group(ThriftReader& in, uint64_t file_size) {
  RowGroup group;
  in.structure([&](int field) {
    if (field == 1) in.list([&] { group.chunks.push_back(read_chunk(in, file_size)); });
    if (field == 3) group.rows = in.size();
  });
  return group;
}

// Only where our name agrees with Parquet's, since other tools copy metadata to files that they have changed.
void refine_types(std::vector<StoredColumn>& columns, std::string_view names) {
  auto column = columns.begin();
  for (const auto name : std::views::split(names, '\n')) {
    if (column == columns.end() || name.empty()) return;
    Type& type = (column++)->field.type;
    const Type ours = type_named(std::string_view(name));
    const bool is_narrower =
        ours.kind == type.kind && has_seconds(type.kind) && ours.scale <= std::max<int>(type.scale, 7);
    if (is_narrower || (is_text(ours.kind) && is_text(type.kind)) ||
        (ours.kind == Kind::binary && type.kind == Kind::binary))
      type = ours;
  }
}

}  // namespace

Footer read_footer(const RandomAccess& file) {
  std::array<char, 8> tail{};
  if (file.size >= tail.size() + kMagic.size()) file.read(file.size - tail.size(), tail);
  const std::string_view magic(&tail[4], 4);
  if (magic == "PARE") throw Error(Cause::value, "the Parquet file is encrypted", "Decrypt it first.");
  const size_t size = load<uint32_t>(tail.data());
  if (magic != kMagic || size > file.size - tail.size())
    throw corrupt("it has no footer, so it may be cut short");
  Buffer bytes;
  file.read(file.size - tail.size() - size, {bytes.reset(size), size});

  Footer footer;
  std::string_view our_types;
  ThriftReader in(bytes.view());
  in.structure([&](int field) {
    if (field == 2) footer.columns = read_schema(in);
    if (field == 3) footer.rows = in.size();
    if (field == 4) in.list([&] { footer.groups.push_back(read_group(in, file.size)); });
    if (field == 6) footer.writer = in.binary();
    if (field != 5) return;
    in.list([&] {
      bool is_ours = false;
      in.structure([&](int part) {
        if (part == 1) is_ours = in.binary() == kTypesKey;
        if (part == 2 && is_ours) our_types = in.binary();
      });
    });
  });
  if (footer.writer.starts_with("tablehaul")) refine_types(footer.columns, our_types);
  uint64_t rows = 0;
  for (const RowGroup& group : footer.groups) {
    rows += group.rows;
    if (footer.columns.empty() || group.chunks.size() <= footer.columns.back().leaf)
      throw corrupt("a row group lacks columns");
  }
  if (rows != footer.rows) throw corrupt("its row groups do not add up to its rows");
  return footer;
}

}  // namespace tablehaul::parquet
