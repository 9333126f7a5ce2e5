#pragma once

// A TDS message travels as packets, each with an eight-byte header; the last one is flagged.

#include <cstdint>
#include <string>

#include "base/buffer.h"
#include "net/stream.h"

namespace tablehaul::tds {

enum class PacketType : uint8_t {
  sql_batch = 0x01,
  reply = 0x04,
  attention = 0x06,
  bulk_load = 0x07,
  login = 0x10,
  sspi = 0x11,
  prelogin = 0x12,
};

inline constexpr size_t kHeaderSize = 8;
inline constexpr size_t kFirstPacketSize = 4096;  // until the login agrees on another

// Cuts a message of any length into packets as it comes.
class PacketWriter {
 public:
  // SQL Server drops a connection on which a TLS record holds more than one packet, so only a stream that
  // `is_plain` gets several in one write.
  PacketWriter(Stream& stream, PacketType type, size_t packet_size, bool is_plain)
      : stream_(stream), type_(type), packet_size_(packet_size), is_plain_(is_plain) {}

  void add(std::string_view payload);
  void finish();

 private:
  void end_packet(bool is_last);

  Stream& stream_;
  PacketType type_;
  size_t packet_size_;
  bool is_plain_;
  Buffer packets_;    // whole ones, then the start of one
  size_t start_ = 0;  // of that one
  uint8_t number_ = 1;
};

void send_message(Stream& stream, PacketType type, std::string_view payload, size_t packet_size);

// Strips the headers from incoming packets.
class PacketReader {
 public:
  explicit PacketReader(Stream& stream);

  // Expects another message.
  void begin_message() { is_last_packet_ = false; }

  // Appends the next payload bytes to `out`, waiting for at least one. Returns false at the message's end.
  bool pull(Buffer& out);

  // Begins a short message and returns all of it.
  std::string read_message();

  bool at_message_end() const { return is_last_packet_ && payload_left_ == 0; }
  bool is_inside_packet() const { return payload_left_ > 0 || !header_.empty(); }

 private:
  std::string_view take_received(size_t most);
  void read_header();

  Stream& stream_;
  Buffer received_;
  std::string_view unread_;  // in `received_`
  std::string header_;
  size_t payload_left_ = 0;
  bool is_last_packet_ = true;
};

// Carries the TLS handshake of TDS 7.4, which travels inside PRELOGIN packets.
class HandshakeCarrier final : public Stream {
 public:
  explicit HandshakeCarrier(Stream& stream) : stream_(stream), packets_(stream) {}

  size_t read(std::span<char> into) override;
  void write(std::string_view bytes) override {
    send_message(stream_, PacketType::prelogin, bytes, kFirstPacketSize);
  }

 private:
  Stream& stream_;
  PacketReader packets_;
  Buffer payload_;
  size_t delivered_ = 0;
};

}  // namespace tablehaul::tds
