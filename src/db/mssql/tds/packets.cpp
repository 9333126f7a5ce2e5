#include "db/mssql/tds/packets.h"

#include <fmt/format.h>

#include <bit>

#include "base/quantity.h"
#include "db/mssql/tds/wire.h"

namespace tablehaul::tds {
namespace {

constexpr uint8_t kEndOfMessage = 0x01;

}  // namespace

void PacketWriter::add(std::string_view payload) {
  do {
    if (packets_.size() - start_ == packet_size_ && !payload.empty()) end_packet(/*is_last=*/false);
    if (packets_.size() == start_) packets_.set_end(packets_.room(kHeaderSize) + kHeaderSize);
    const std::string_view piece = payload.substr(0, start_ + packet_size_ - packets_.size());
    packets_.append(piece);
    payload.remove_prefix(piece.size());
  } while (!payload.empty());
}

void PacketWriter::finish() {
  add({});
  end_packet(/*is_last=*/true);
}

void PacketWriter::end_packet(bool is_last) {
  char* header = packets_.data() + start_;
  store(header, type_);
  store<uint8_t>(header + 1, is_last ? kEndOfMessage : 0);
  store(header + 2, std::byteswap(static_cast<uint16_t>(packets_.size() - start_)));
  store<uint16_t>(header + 4, 0);  // session
  store(header + 6, number_++);
  store<uint8_t>(header + 7, 0);  // window
  if (is_last || !is_plain_ || packets_.size() >= 128 * kKiB) {
    stream_.write(packets_.view());
    packets_.clear();
  }
  start_ = packets_.size();
}

void send_message(Stream& stream, PacketType type, std::string_view payload, size_t packet_size) {
  PacketWriter packets(stream, type, packet_size, /*is_plain=*/false);
  packets.add(payload);
  packets.finish();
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
