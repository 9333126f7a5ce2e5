#pragma once

#include "db/mssql/tds/packets.h"
#include "db/mssql/tds/wire.h"

namespace tablehaul::tds {

// The payload of one incoming message, read forwards. It is pulled from the packets as it is needed.
class Message final : public Cursor {
 public:
  explicit Message(PacketReader& packets) : packets_(packets) { packets.begin_message(); }

  std::string_view take(size_t size) override;

  // Whether all of the message has been read. It may wait to find out.
  bool at_end();

  // Whether `byte` is next and has already arrived.
  bool next_is(char byte) const { return bytes_.view().substr(position_).starts_with(byte); }

  // Rows are scanned where they land, so the row scanner works on the buffer itself. `lend_to` moves the
  // unread bytes to the empty `bytes`, where `pull_until` adds more; `resume_from` takes the rest back.
  void lend_to(Buffer& bytes);
  void pull_until(Buffer& bytes, size_t size);
  void resume_from(Buffer& bytes, size_t position);

 private:
  PacketReader& packets_;
  Buffer bytes_;
  size_t position_ = 0;
};

}  // namespace tablehaul::tds
