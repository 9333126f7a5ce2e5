add_library(fuzzed_parsers STATIC EXCLUDE_FROM_ALL parsers.cpp file_parsers.cpp tds_parsers.cpp text_parsers.cpp)
target_include_directories(fuzzed_parsers PUBLIC .)
target_compile_definitions(fuzzed_parsers PUBLIC TABLEHAUL_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
target_compile_options(fuzzed_parsers PRIVATE -O0)
target_link_libraries(fuzzed_parsers PUBLIC tablehaul_core)
target_link_libraries(unit_tests PRIVATE fuzzed_parsers)

# It links only in the Clang build that `make fuzz` configures.
add_executable(fuzzer EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(fuzzer PRIVATE fuzzed_parsers)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
