#pragma once

// Every parser that is our own, as a function of bytes. libFuzzer drives them (main.cpp), and so does a quick
// seeded test (tests/unit/damaged_input_test.cpp).

#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/quantity.h"
#include "pipeline/source.h"

namespace tablehaul::fuzz {

struct Parser {
  std::string_view name;
  // Returns, or refuses the input with an Error. Any other exception is a fault.
  void (*parse)(std::string_view input);
  std::vector<std::string> (*seeds)();  // each is accepted
};

const std::vector<Parser>& parsers();

std::vector<Parser> file_parsers();
std::vector<Parser> tds_parsers();
std::vector<Parser> text_parsers();

// Reads every row and writes it in the format that `choice` picks. What was written must read back the same.
void copy_and_compare(Reader& reader, size_t chunk_size, unsigned choice);

inline void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

// The content of a file in tests/fixtures; empty if there is none.
inline std::string fixture(const std::string& path) {
  return (std::ostringstream() << std::ifstream(TABLEHAUL_FIXTURES "/" + path, std::ios::binary).rdbuf())
      .str();
}

}  // namespace tablehaul::fuzz
