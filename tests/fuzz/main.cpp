// libFuzzer's entry points. The first argument is a corpus folder that is named after its parser.

#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "parsers.h"

namespace {

const tablehaul::fuzz::Parser* chosen = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer declares them.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  using tablehaul::fuzz::Parser;
  const std::filesystem::path corpus = *count > 1 ? (*arguments)[1] : "";
  const std::vector<Parser>& parsers = tablehaul::fuzz::parsers();
  const bool is_one_input = std::filesystem::is_regular_file(corpus);
  const auto found = std::ranges::find(
      parsers, (is_one_input ? corpus.parent_path() : corpus).filename().string(), &Parser::name);
  if (found == parsers.end()) {
    for (const Parser& parser : parsers) std::cout << parser.name << '\n';
    std::cout.flush();
    std::quick_exit(corpus.empty() ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  chosen = &*found;
  tablehaul::Buffer::set_heap_limit(256 * tablehaul::kMiB);
  if (is_one_input) return 0;
  std::filesystem::create_directories(corpus);
  size_t number = 0;
  for (const std::string& seed : chosen->seeds())
    std::ofstream(corpus / ("seed-" + std::to_string(++number)), std::ios::binary) << seed;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  try {
    chosen->parse({reinterpret_cast<const char*>(bytes), size});
  } catch (const tablehaul::Error&) {
    return 0;
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
