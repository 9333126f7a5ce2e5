#include "db/mssql/tds/row_scanner.h"

#include "db/mssql/tds/tokens.h"

namespace tablehaul::tds {
namespace {

// A place in bytes that are still arriving. Offsets stay valid when the buffer moves; pointers do not.
class Scan {
 public:
  Scan(Message& message, Buffer& buffer)
      : message_(message), buffer_(buffer), bytes_(buffer.data()), end_(buffer.size()) {}

  size_t position = 0;

  [[gnu::always_inline]] void need(size_t size) {
    if (position + size > end_) [[unlikely]] {
      message_.pull_until(buffer_, position + size);
      bytes_ = buffer_.data();
      end_ = buffer_.size();
    }
  }

  template <class T>
  [[gnu::always_inline]] T number() {
    need(sizeof(T));
    position += sizeof(T);
    return load<T>(bytes_ + position - sizeof(T));
  }

  // The bytes need not have arrived yet: the next `need` waits for them too.
  [[gnu::always_inline]] Cell skip(uint32_t size) {
    position += size;
    return {.offset = static_cast<uint32_t>(position - size), .size = size};
  }

  char* at(size_t offset) const { return bytes_ + offset; }

 private:
  Message& message_;
  Buffer& buffer_;
  char* bytes_;
  size_t end_;
};

[[gnu::always_inline]] inline Cell scan_chunks(Scan& scan) {
  constexpr uint64_t kNull = UINT64_MAX;
  constexpr uint64_t kUnknownLength = UINT64_MAX - 1;
  const auto announced = scan.number<uint64_t>();
  if (announced == kNull) return kNullCell;
  const size_t start = scan.position + sizeof(uint32_t);
  size_t size = 0;
  while (const auto chunk = scan.number<uint32_t>()) {
    scan.need(chunk);
    if (size > 0) std::memmove(scan.at(start + size), scan.at(scan.position), chunk);
    scan.position += chunk;
    size += chunk;
  }
  if (announced != kUnknownLength && announced != size)
    throw malformed("a long value differs from its stated length");
  return {.offset = static_cast<uint32_t>(start), .size = static_cast<uint32_t>(size)};
}

[[gnu::always_inline]] inline Cell scan_value(Scan& scan, RowScanner::Step step) {
  if (step.framing == Framing::byte_length) {
    const auto size = scan.number<uint8_t>();
    // Going by the size that we expect lets the processor run ahead of the load.
    if (size == step.size) {
      asm("" : "+r"(step.size));  // or the compiler would use the equal `size` after all
      return scan.skip(step.size);
    }
    return size == 0 ? kNullCell : scan.skip(size);
  }
  if (step.framing == Framing::short_length) {
    const auto size = scan.number<uint16_t>();
    return size == UINT16_MAX ? kNullCell : scan.skip(size);
  }
  if (step.framing == Framing::fixed) return step.size == 0 ? kNullCell : scan.skip(step.size);
  if (step.framing == Framing::chunks) return scan_chunks(scan);
  if (step.framing == Framing::text_pointer) {
    const auto pointer_size = scan.number<uint8_t>();
    if (pointer_size == 0) return kNullCell;
    scan.position += pointer_size + sizeof(uint64_t);  // and its timestamp
    return scan.skip(scan.number<uint32_t>());
  }
  const auto size = scan.number<uint32_t>();
  return size == 0 ? kNullCell : scan.skip(size);
}

}  // namespace

RowScanner::RowScanner(std::span<const ColumnInfo> columns) {
  for (const ColumnInfo& column : columns) {
    // A size of 0 must read as NULL, never as the expected one.
    const bool has_no_size = column.framing == Framing::byte_length && column.size == 0;
    steps_.push_back({.framing = column.framing, .size = has_no_size ? UINT32_MAX : column.size});
  }
}

void RowScanner::scan(Message& message, RawRows& rows, size_t target) const {
  const std::span<const Step> steps = steps_;
  message.lend_to(rows.bytes);
  Scan scan(message, rows.bytes);
  while (scan.position + rows.cells.size() < target) {
    const auto token = scan.number<Token>();
    if (token == Token::row) {
      Cell* cell = rows.add_row(steps.size());
      for (const Step step : steps) *cell++ = scan_value(scan, step);
    } else if (token == Token::row_with_null_bitmap) {
      Cell* cells = rows.add_row(steps.size());
      const size_t bitmap = scan.position;
      scan.position += (steps.size() + 7) / 8;
      scan.need(0);
      for (size_t column = 0; column < steps.size(); ++column) {
        const bool is_null = (load<uint8_t>(scan.at(bitmap + column / 8)) & (1U << (column % 8))) != 0;
        cells[column] = is_null ? kNullCell : scan_value(scan, steps[column]);
      }
    } else {
      --scan.position;
      break;
    }
  }
  scan.need(0);
  message.resume_from(rows.bytes, scan.position);
}

}  // namespace tablehaul::tds
