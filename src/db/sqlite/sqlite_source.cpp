#include "db/sqlite/sqlite_source.h"

#include <cerrno>

#include "base/quantity.h"
#include "base/text.h"
#include "bytes/simd.h"
#include "db/row_reader.h"
#include "db/sqlite/column_types.h"
#include "db/sqlite/database.h"
#include "table/column_text.h"
#include "table/transcode.h"
#include "table/value_text.h"

namespace tablehaul::sqlite {
namespace {

// SQLite keeps any value in any column, so the declared type is only what most values will be.
Type type_of(const std::string& declared) {
  if (declared.starts_with(kExactNumber)) return type_declared_as(declared).type;
  switch (affinity_of(declared)) {
    case Affinity::integer: return {.kind = Kind::int64};
    case Affinity::text: return {.kind = Kind::string};
    case Affinity::real: return {.kind = Kind::float64};
    default: return {.kind = to_lower(declared).contains("blob") ? Kind::binary : Kind::variant};
  }
}

// A raw value is its bytes, and the byte before them is its storage class.
int class_of(std::string_view value) { return value.data()[-1]; }

bool all_have_class(const RawColumn& raw, int storage_class) {
  for (size_t row = 0; row < raw.rows; ++row) {
    if (raw[row].size != Cell::kNull && raw.bytes[raw[row].offset - 1] != storage_class) return false;
  }
  return true;
}

void append_as_text(std::string_view value, Buffer& out) {
  if (class_of(value) == SQLITE_INTEGER) {
    out.set_end(write_integer(out.room(kMaxValueText), load<int64_t>(value.data())));
  } else if (class_of(value) == SQLITE_FLOAT) {
    out.set_end(write_float(out.room(kMaxValueText), load<double>(value.data())));
  } else if (class_of(value) == SQLITE_BLOB) {
    char* digits = out.room(2 * value.size());
    simd::write_hex(value, digits);
    out.set_end(digits + 2 * value.size());
  } else {
    out.append(value);
  }
}

void mark_classes(const RawColumn& raw, Column& column) {
  static constexpr std::array kByClass{Mark::literal, Mark::integer, Mark::real, Mark::string, Mark::blob};
  Mark* marks = column.marks.reset<Mark>(raw.rows);
  for (size_t row = 0; row < raw.rows; ++row)
    marks[row] = kByClass.at(column.is_null(row) ? 0 : static_cast<size_t>(raw.bytes[raw[row].offset - 1]));
}

void decode(const Type& type, Buffer& scratch, const RawColumn& raw, Column& column, const Place& place) {
  if (type.kind == Kind::int64 && all_have_class(raw, SQLITE_INTEGER)) {
    gather_values<int64_t>(raw, type, column,
                           [](std::string_view value, size_t) { return load<int64_t>(value.data()); });
  } else if (type.kind == Kind::float64 && all_have_class(raw, SQLITE_FLOAT)) {
    gather_values<double>(raw, type, column,
                          [](std::string_view value, size_t) { return load<double>(value.data()); });
  } else if (type.kind == Kind::binary && all_have_class(raw, SQLITE_BLOB)) {
    gather_bytes(raw, type, column);
  } else {
    gather_appending(raw, Type{}, column, [&](std::string_view value, size_t row, Buffer& out) {
      // As text, x'cafe' and 'cafe' would be the same, and only the column's type tells a reader which it is.
      if (type.kind != Kind::variant && (class_of(value) == SQLITE_BLOB) != (type.kind == Kind::binary)) {
        place.refuse(row,
                     type.kind == Kind::binary ? "the column is declared BLOB, but the value is not one"
                                               : "the value is a blob, but the column is not declared BLOB",
                     "CAST the column to one type in a --query.");
      }
      append_as_text(value, out);
    });
    transcode_utf8(column, scratch, place);
    if (type.kind == Kind::variant) mark_classes(raw, column);
  }
}

const std::string& readable(const std::string& path) {
  if (::access(path.c_str(), R_OK) != 0) throw system_error("cannot open " + path, errno);
  return path;
}

class Rows final : public RowReader {
 public:
  Rows(const std::string& path, std::string sql, std::stop_token stop)
      : database_(readable(path), Database::Access::read, std::move(stop)), rest_(std::move(sql)) {
    statement_ = next_query();
    if (!statement_) throw no_result_set();
    Schema schema(static_cast<size_t>(sqlite3_column_count(statement_.get())));
    for (int index = 0; Field& field : schema) {
      const char* declared = sqlite3_column_decltype(statement_.get(), index);
      field.name = sqlite3_column_name(statement_.get(), index++);
      field.source_type = declared == nullptr ? "" : declared;
      field.type = type_of(field.source_type);
    }
    set_schema(std::move(schema));
  }

  void fetch(RawRows& rows, size_t target) override {
    while (statement_ && rows.footprint() < target) {
      if (database_.step(statement_)) {
        Cell* cells = rows.add_row(schema().size());
        for (size_t column = 0; column < schema().size(); ++column)
          cells[column] = add_value(rows, static_cast<int>(column));
      } else {
        statement_.reset();
        if (next_query()) throw second_result_set();
      }
    }
  }

  ColumnDecoder make_decoder(size_t column) const override {
    return [type = schema()[column].type, scratch = std::make_shared<Buffer>()](
               const RawColumn& raw, Column& out, const Place& place) {
      decode(type, *scratch, raw, out, place);
    };
  }

 private:
  // Runs statements up to the next one that has columns, and returns that one.
  Statement next_query() {
    while (!rest_.empty()) {
      Statement statement = database_.prepare(rest_);
      if (sqlite3_column_count(statement.get()) > 0) return statement;
      if (statement) database_.step(statement);
    }
    return nullptr;
  }

  Cell add_value(RawRows& rows, int column) const {
    sqlite3_value* value = sqlite3_column_value(statement_.get(), column);
    const auto storage_class = static_cast<char>(sqlite3_value_type(value));
    if (storage_class == SQLITE_NULL) return kNullCell;
    rows.bytes.append({&storage_class, 1});
    if (storage_class == SQLITE_INTEGER || storage_class == SQLITE_FLOAT) {
      const auto bytes = storage_class == SQLITE_INTEGER
                             ? std::bit_cast<std::array<char, 8>>(sqlite3_value_int64(value))
                             : std::bit_cast<std::array<char, 8>>(sqlite3_value_double(value));
      return rows.add_value({bytes.data(), bytes.size()});
    }
    const void* bytes = storage_class == SQLITE_TEXT ? sqlite3_value_text(value) : sqlite3_value_blob(value);
    if (bytes == nullptr && sqlite3_errcode(database_.handle()) == SQLITE_NOMEM) database_.fail();
    return rows.add_value({static_cast<const char*>(bytes), static_cast<size_t>(sqlite3_value_bytes(value))});
  }

  Database database_;
  Statement statement_;
  std::string rest_;  // the SQL after `statement_`
};

class SqliteSource final : public Source {
 public:
  SqliteSource(std::string path, Selection selection)
      : path_(std::move(path)), selection_(std::move(selection)) {}

  std::string describe() const override { return "sqlite:" + path_; }

  // One statement always sees one state of the file, which satisfies every --isolation.
  Plan plan(const std::stop_token& stop) override {
    const std::string statement =
        selection_.table.empty() ? selection_.query : select_statement(selection_, kDoubleQuotes);
    const Rows checks_file_and_names(path_, selection_.table.empty() ? "SELECT 1" : statement, stop);
    return {.units = {{.index = 0, .statement = statement}},
            .consistency = "snapshot",
            .estimated_rows = std::nullopt};
  }

  std::optional<uint64_t> count_rows(const std::stop_token& stop) override {
    if (selection_.table.empty()) return std::nullopt;
    Rows count(path_, select_statement(selection_, kDoubleQuotes, "count(*)"), stop);
    Losses none;
    Batch batch;
    const std::unique_ptr<Chunk> chunk = count.make_chunk(none);
    return chunk->read(kKiB) && chunk->decode(batch) ? parse_unsigned(text_at(batch.columns.front(), 0))
                                                     : std::nullopt;
  }

  std::unique_ptr<Reader> open(const Unit& unit, const std::stop_token& stop) override {
    return std::make_unique<Rows>(path_, unit.statement, stop);
  }

 private:
  std::string path_;
  Selection selection_;
};

}  // namespace

std::unique_ptr<Source> make_source(std::string path, Selection selection) {
  return std::make_unique<SqliteSource>(std::move(path), std::move(selection));
}

}  // namespace tablehaul::sqlite
