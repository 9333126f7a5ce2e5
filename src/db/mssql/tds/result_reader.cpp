#include "db/mssql/tds/result_reader.h"

#include <fmt/format.h>

#include "db/row_reader.h"

namespace tablehaul::tds {
namespace {

// FOR XML and FOR JSON count the rows that went into the document, not the rows that carry it.
bool is_document(const std::vector<ColumnInfo>& columns) {
  return columns.size() == 1 && (columns[0].field.name.ends_with("_F52E2B61-18A1-11d1-B105-00805F49916B") ||
                                 columns[0].field.source_type == "xml");
}

}  // namespace

ResultReader::ResultReader(PacketReader& packets, uint64_t* transaction)
    : message_(packets), transaction_(transaction) {
  while (!is_finished_ && !scanner_) read_token();
}

void ResultReader::fetch(RawRows& rows, size_t target) {
  while (!is_finished_) {
    if (scanner_) {
      scanner_->scan(message_, rows, target);
      row_count_ += rows.rows;
      if (rows.rows > 0) return;
    }
    read_token();
  }
}

void ResultReader::read_token() {
  const auto token = message_.number<Token>();
  if (token == Token::columns) {
    begin_result();
  } else if (token == Token::error) {
    fail_with_errors();
  } else if (token == Token::environment_change) {
    read_environment_change();
  } else if (is_done(token)) {
    end_statement(read_done(message_));
  } else {
    skip_token(token, message_);
  }
}

void ResultReader::read_environment_change() {
  enum Change : uint8_t { kBegun = 8, kCommitted = 9, kRolledBack = 10, kEnded = 17 };
  MemoryCursor body(message_.counted_bytes<uint16_t>());
  const auto change = body.number<uint8_t>();
  if (transaction_ == nullptr) return;
  if (change == kBegun) *transaction_ = MemoryCursor(body.counted_bytes<uint8_t>()).number<uint64_t>();
  if (change == kCommitted || change == kRolledBack || change == kEnded) *transaction_ = 0;
}

void ResultReader::begin_result() {
  if (!columns_.empty()) throw second_result_set();
  columns_ = read_columns(message_);
  scanner_.emplace(columns_);
}

void ResultReader::end_statement(const Done& done) {
  // A TRY block that catches an error also ends its statement this way, with the rows cut short.
  if (done.was_cancelled || (done.has_failed && (scanner_ || !done.has_more))) {
    throw Error(Cause::server, "the server ended the statement before it was complete",
                "Check the server's log.");
  }
  if (scanner_ && done.rows && *done.rows != row_count_ && !is_document(columns_)) {
    throw Error(Cause::protocol,
                fmt::format("the server counts {} rows, but sent {}", *done.rows, row_count_),
                "Check the server's log, then run it again.");
  }
  if (scanner_) has_uncounted_rows_ = done.is_select_of_none && row_count_ > 0 && !is_document(columns_);
  if (done.rows) rows_affected_ = done.rows;
  scanner_.reset();
  is_finished_ = !done.has_more && message_.at_end();
}

void ResultReader::fail_with_errors() {
  std::vector<ServerMessage> errors{read_server_message(message_)};
  // The next few often explain the first. Only those that are already here are worth having.
  while (errors.size() < 5 && message_.next_is(static_cast<char>(Token::error))) {
    message_.take(1);
    errors.push_back(read_server_message(message_));
  }
  throw server_error(errors);
}

}  // namespace tablehaul::tds
