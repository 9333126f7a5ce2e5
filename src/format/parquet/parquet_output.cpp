#include "format/parquet/parquet_output.h"

#include "format/parquet/chunk_encoder.h"

namespace tablehaul {
namespace parquet {
namespace {

using Columns = std::vector<StoredColumn>;

struct RowGroupSummary {
  size_t rows = 0;
  PageCodec codec = PageCodec::none;
  std::vector<ChunkSummary> chunks;
};

class RowGroups final : public RowBlocks {
 public:
  RowGroups(const Columns& columns, Compression compression, Losses& losses)
      : values_(columns.begin(), columns.end()), encoder_(compression), losses_(losses) {}

  void add(const Batch& batch) override {
    for (size_t index = 0; index < values_.size(); ++index) {
      const Place place{
          .column = values_[index].stored().field.name, .first_row = batch.first_row, .losses = &losses_};
      values_[index].append(batch.columns[index], place, scratch_);
    }
    rows_ += batch.rows;
  }

  size_t rows() const override { return rows_; }

  size_t rows_within(size_t /*first_row*/, uint64_t bytes) const override {
    size_t footprint = 1;
    for (const ColumnValues& values : values_) footprint += values.footprint();
    // Encoding and compression usually take off far more than half.
    return static_cast<size_t>(2.0 * static_cast<double>(bytes) * static_cast<double>(rows_) /
                               static_cast<double>(footprint));
  }

  void encode(size_t first_row, size_t rows, Block& block) override {
    RowGroupSummary summary{.rows = rows, .codec = encoder_.codec()};
    block.storage.clear();
    for (const ColumnValues& values : values_)
      summary.chunks.push_back(encoder_.encode(values, first_row, rows, block.storage));
    block.bytes = block.storage.view();
    block.summary = std::move(summary);
  }

  void clear() override {
    for (ColumnValues& values : values_) values.clear();
    rows_ = 0;
  }

 private:
  std::vector<ColumnValues> values_;
  ChunkEncoder encoder_;
  Losses& losses_;
  Column scratch_;
  size_t rows_ = 0;
};

void write_chunk(ThriftWriter& out, const StoredColumn& column, const RowGroupSummary& group,
                 const ChunkSummary& chunk, uint64_t group_start) {
  const auto i64 = [&](int field, uint64_t number) { out.i64(field, static_cast<int64_t>(number)); };
  const bool has_dictionary = chunk.dictionary_size > 0;
  i64(2, 0);
  out.structure(3, [&] {
    out.i32(1, static_cast<int>(column.physical));
    out.list(2, ThriftType::i32, has_dictionary ? 3 : 2);
    for (const Encoding encoding : {Encoding::plain, Encoding::rle}) out.i32(0, static_cast<int>(encoding));
    if (has_dictionary) out.i32(0, static_cast<int>(Encoding::dictionary));
    out.list(3, ThriftType::binary, 1);
    out.binary(0, column.field.name);
    out.i32(4, static_cast<int>(group.codec));
    i64(5, group.rows);
    i64(6, chunk.unpacked_size);
    i64(7, chunk.stored_size);
    i64(9, group_start + chunk.start + chunk.dictionary_size);
    if (has_dictionary) i64(11, group_start + chunk.start);
    out.structure(12, [&] {
      i64(3, chunk.nulls);
      if (!chunk.range) return;
      out.binary(5, {reinterpret_cast<const char*>(&chunk.range->second), column.value_size()});
      out.binary(6, {reinterpret_cast<const char*>(&chunk.range->first), column.value_size()});
    });
  });
}

// Lays row groups end to end, and describes them in the footer.
class FileEncoder final : public StreamEncoder {
 public:
  FileEncoder(const Columns& columns, Output output) : StreamEncoder(std::move(output)), columns_(columns) {
    write_footer();
    empty_footer_size_ = footer_.size();
  }

  void begin() override {
    emit(kMagic);
    groups_.clear();
    group_count_ = rows_ = 0;
  }

  void add(const Block& block) override {
    const auto& group = std::any_cast<const RowGroupSummary&>(block.summary);
    describe(group, groups_);
    emit(block.bytes);
    ++group_count_;
    rows_ += group.rows;
  }

  void end() override {
    write_footer();
    emit(footer_.view());
  }

  bool fits(const Block& block, uint64_t limit) override {
    constexpr size_t kLongerCounts = 16;
    footer_.clear();
    describe(std::any_cast<const RowGroupSummary&>(block.summary), footer_);
    return written() + block.bytes.size() + groups_.size() + footer_.size() + empty_footer_size_ +
               kLongerCounts <=
           limit;
  }

 private:
  void describe(const RowGroupSummary& group, Buffer& into) const {
    ThriftWriter out(into);
    out.structure(0, [&] {
      size_t unpacked_size = 0;
      out.list(1, ThriftType::structure, columns_.size());
      for (size_t index = 0; index < columns_.size(); ++index) {
        out.structure(0, [&] { write_chunk(out, columns_[index], group, group.chunks[index], written()); });
        unpacked_size += group.chunks[index].unpacked_size;
      }
      out.i64(2, static_cast<int64_t>(unpacked_size));
      out.i64(3, static_cast<int64_t>(group.rows));
    });
  }

  void write_footer() {
    std::string types;
    for (const StoredColumn& column : columns_) types += name_of(column.field.type) + "\n";
    footer_.clear();
    ThriftWriter out(footer_);
    out.structure(0, [&] {
      out.i32(1, 1);  // version
      write_schema(out, 2, columns_);
      out.i64(3, static_cast<int64_t>(rows_));
      out.list(4, ThriftType::structure, group_count_);
      footer_.append(groups_.view());
      out.list(5, ThriftType::structure, 1);
      out.structure(0, [&] {
        out.binary(1, kTypesKey);
        out.binary(2, types);
      });
      out.binary(6, "tablehaul version " TABLEHAUL_VERSION " (build 0)");
      out.list(7, ThriftType::structure, columns_.size());  // statistics are in each type's own order
      for (size_t index = 0; index < columns_.size(); ++index) out.structure(0, [&] { out.structure(1); });
    });
    if (footer_.size() > INT32_MAX)
      throw Error(Cause::value, "the Parquet footer is over its limit of 2 GiB",
                  "Write a dataset of several parts.");
    const auto size = static_cast<uint32_t>(footer_.size());
    footer_.append({reinterpret_cast<const char*>(&size), sizeof size});
    footer_.append(kMagic);
  }

  const Columns& columns_;
  Buffer groups_;
  Buffer footer_;
  size_t empty_footer_size_ = 0;
  size_t group_count_ = 0;
  uint64_t rows_ = 0;
};

class ParquetOutput final : public OutputFormat {
 public:
  ParquetOutput(const Schema& schema, Compression compression, bool nanoseconds, Losses& losses)
      : compression_(compression), losses_(losses) {
    if (schema.empty())
      throw Error(Cause::value, "the source has no columns, which Parquet needs", "Give them with --schema.");
    require_distinct_names(schema, "Parquet");
    for (const Field& field : schema) columns_.push_back(stored_form_of(field, nanoseconds));
  }

  std::unique_ptr<RowBlocks> make_blocks() const override {
    return std::make_unique<RowGroups>(columns_, compression_, losses_);
  }

  std::unique_ptr<StreamEncoder> make_stream(const MemoryBudget& /*budget*/,
                                             StreamEncoder::Output output) const override {
    return std::make_unique<FileEncoder>(columns_, std::move(output));
  }

 private:
  Columns columns_;
  Compression compression_;
  Losses& losses_;
};

}  // namespace
}  // namespace parquet

std::unique_ptr<OutputFormat> make_parquet_output(const Schema& schema, Compression compression,
                                                  bool nanoseconds, Losses& losses) {
  return std::make_unique<parquet::ParquetOutput>(schema, compression, nanoseconds, losses);
}

}  // namespace tablehaul
