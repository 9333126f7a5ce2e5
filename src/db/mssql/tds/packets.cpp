#include "db/mssql/tds/packets.h"

#include <fmt/format.h>

#include <bit>

#include "base/quantity.h"
#include "db/mssql/tds/wire.h"

namespace tablehaul::tds {
namespace {

constexpr uint8_t kEndOfMessage = 0x01;

}  // namespace

void send_message(Stream& stream, PacketType type, std::string_view payload, size_t packet_size) {
  uint8_t number = 1;
  // One write for each: SQL Server drops a connection on which a TLS record holds more than one packet.
  do {
    std::string packet;
    const std::string_view piece = payload.substr(0, packet_size - kHeaderSize);
    payload.remove_prefix(piece.size());
    append_number(packet, type);
    append_number<uint8_t>(packet, payload.empty() ? kEndOfMessage : 0);
    append_number(packet, std::byteswap(static_cast<uint16_t>(kHeaderSize + piece.size())));
    append_number<uint16_t>(packet, 0);  // session
    append_number(packet, number++);
    append_number<uint8_t>(packet, 0);  // window
    stream.write(packet.append(piece));
  } while (!payload.empty());
}

PacketReader::PacketReader(Stream& stream) : stream_(stream) { received_.reset(kMiB); }

std::string_view PacketReader::take_received(size_t most) {
  if (unread_.empty()) {
    unread_ = {received_.data(), stream_.read({received_.data(), received_.size()})};
    if (unread_.empty()) {
      throw Error(Cause::tcp, "the server closed the connection before the end of its reply",
                  "Check the server's log and the network, then run it again.", Error::Retry::may_help);
    }
  }
  const std::string_view taken = unread_.substr(0, most);
  unread_.remove_prefix(taken.size());
  return taken;
}

void PacketReader::read_header() {
  while (header_.size() < kHeaderSize) {
    header_ += take_received(kHeaderSize - header_.size());
    const auto type = static_cast<PacketType>(header_[0]);
    if (type != PacketType::reply && type != PacketType::prelogin) {
      throw malformed(fmt::format("a packet has the unknown type 0x{:02X}", static_cast<uint8_t>(type)));
    }
  }
  const size_t size = std::byteswap(load<uint16_t>(&header_[2]));
  is_last_packet_ = (header_[1] & kEndOfMessage) != 0;
  if (size < kHeaderSize || (size == kHeaderSize && !is_last_packet_))
    throw malformed("a packet is too short");
  payload_left_ = size - kHeaderSize;
  header_.clear();
}

bool PacketReader::pull(Buffer& out) {
  if (payload_left_ == 0 && !is_last_packet_) read_header();
  if (payload_left_ == 0) return false;
  const std::string_view payload = take_received(payload_left_);
  payload_left_ -= payload.size();
  out.append(payload);
  return true;
}

std::string PacketReader::read_message() {
  begin_message();
  Buffer message;
  while (pull(message)) {
    if (message.size() > kMiB) throw malformed("a message that should be short is over 1 MiB");
  }
  return std::string(message.view());
}

size_t HandshakeCarrier::read(std::span<char> into) {
  while (delivered_ == payload_.size()) {
    payload_.clear();
    delivered_ = 0;
    if (packets_.at_message_end()) packets_.begin_message();
    packets_.pull(payload_);
  }
  const size_t count = payload_.view().copy(into.data(), into.size(), delivered_);
  delivered_ += count;
  return count;
}

}  // namespace tablehaul::tds
