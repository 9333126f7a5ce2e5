// What a SQL Server sends. The first byte of an input says which message it is, and how it arrives.

#include "db/mssql/tds/requests.h"
#include "recorded_rows.h"

namespace tablehaul::fuzz {
namespace {

using namespace std::string_literals;

enum class Sent : uint8_t { result, result_in_small_packets, packets, prelogin, login };

void read_result(std::string_view packets, unsigned choice) {
  tds::Recording stream(packets, choice % 2 == 0 ? SIZE_MAX : 5);
  tds::RecordedRows rows(stream);
  copy_and_compare(rows, choice / 2 % 2 == 0 ? 4 * kKiB : 1, choice / 4);
}

std::string in_packets(std::string_view payload, size_t size) {
  std::string packets;
  for (size_t at = 0; at < payload.size(); at += size)
    packets += tds::packet(payload.substr(at, size), at + size >= payload.size());
  return packets;
}

void parse_tds(std::string_view input) {
  if (input.empty()) return;
  const unsigned first = static_cast<uint8_t>(input.front());
  const unsigned choice = first / 5;
  input.remove_prefix(1);
  switch (static_cast<Sent>(first % 5)) {
    case Sent::result: read_result(in_packets(input, 4'096), choice); break;
    case Sent::result_in_small_packets: read_result(in_packets(input, 7), choice); break;
    case Sent::packets: read_result(input, choice); break;
    case Sent::prelogin: tds::decode_prelogin(input); break;
    case Sent::login: {
      tds::LoginReply reply;
      for (tds::MemoryCursor in(input); !in.rest().empty();) tds::read_login_token(in, reply);
    }
  }
}

std::vector<std::string> tds_seeds() {
  const auto seed = [](Sent kind, const std::string& bytes) { return static_cast<char>(kind) + bytes; };
  const std::string done = "\xFD" + std::string(12, '\0');
  std::vector<std::string> seeds{
      seed(Sent::prelogin, tds::encode_prelogin({.wants_token = true}, "sales")),
      seed(Sent::login, "\xE3\x0B\0\4\4"s + tds::to_utf16("4096") +
                            "\0\xAD\x0C\0\1\x74\0\0\4\1S\0\x10\0\0\0"s + "\xAE\2\0\0\0\0\xFF"s + done),
      seed(Sent::login, "\xE3\x0C\0\x14\7\0\0\x99\5\1\0h\0\0\0"s + done),
      seed(Sent::packets, fixture("babelfish/rows.tds"))};
  for (const char* name : {"numbers", "times", "strings", "variants", "rows"})
    seeds.push_back(seed(Sent::result, fixture("babelfish/"s + name + ".tds").substr(tds::kHeaderSize)));
  return seeds;
}

}  // namespace

std::vector<Parser> tds_parsers() { return {{.name = "tds", .parse = parse_tds, .seeds = tds_seeds}}; }

}  // namespace tablehaul::fuzz
