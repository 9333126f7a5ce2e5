cmake_minimum_required(VERSION 3.28)
project(tablehaul VERSION 0.1.0 LANGUAGES C CXX)

option(TABLEHAUL_TESTS "Declare the tests, which need GoogleTest" ON)
set(TABLEHAUL_SANITIZE "" CACHE STRING "The sanitizers to build with, as -fsanitize= names them")

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Plain x86-64: wider instructions are chosen at run time, by Highway, simdutf and ISA-L.
add_compile_options(-march=x86-64 -mtune=generic -fstack-protector-strong)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-missing-field-initializers -Werror)
add_link_options(LINKER:--as-needed)
if(TABLEHAUL_SANITIZE)
  add_compile_options(-g1 -D_GLIBCXX_ASSERTIONS -fsanitize=${TABLEHAUL_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${TABLEHAUL_SANITIZE})
else()
  add_compile_options(-O3 -g1 -DNDEBUG)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET
  fmt krb5-gssapi libbrotlidec libcurl libhwy libisal liblz4 libpq libxxhash libzstd odbc openssl pugixml simdjson simdutf sqlite3 zlib-ng)
find_library(iconv_library iconv REQUIRED)
find_package(BZip2 REQUIRED)
find_package(Snappy CONFIG REQUIRED)
find_package(AWSSDK REQUIRED COMPONENTS s3)
find_package(azure-identity-cpp CONFIG REQUIRED)
find_package(azure-storage-blobs-cpp CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
find_package(Threads REQUIRED)

include_directories(src)
add_compile_definitions(TABLEHAUL_VERSION="${PROJECT_VERSION}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
file(GLOB aws_sources CONFIGURE_DEPENDS src/store/s3/*.cpp)
file(GLOB azure_sources CONFIGURE_DEPENDS src/store/azure/*.cpp src/db/mssql/entra.cpp)
list(FILTER azure_sources EXCLUDE REGEX "/azure_address.cpp$")
list(REMOVE_ITEM sources ${cli_sources} ${aws_sources} ${azure_sources})

add_library(tablehaul_core STATIC ${sources})
target_link_libraries(tablehaul_core PUBLIC
  PkgConfig::libraries ${iconv_library} ${CMAKE_DL_LIBS} BZip2::BZip2 Snappy::snappy nlohmann_json::nlohmann_json Threads::Threads)

# See src/base/module.h.
add_library(tablehaul-aws MODULE ${aws_sources})
target_link_libraries(tablehaul-aws PRIVATE PkgConfig::libraries ${AWSSDK_LINK_LIBRARIES})
add_library(tablehaul-azure MODULE ${azure_sources})
target_link_libraries(tablehaul-azure PRIVATE PkgConfig::libraries Azure::azure-identity Azure::azure-storage-blobs)
set(modules_folder ${PROJECT_BINARY_DIR}/modules)
set_target_properties(tablehaul-aws tablehaul-azure PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${modules_folder} SUFFIX .so.${PROJECT_VERSION} SKIP_BUILD_RPATH ON)

# Lets a program find the modules, and them find the whole core in it.
function(load_modules_in program)
  add_dependencies(${program} tablehaul-aws tablehaul-azure)
  set_property(TARGET ${program} PROPERTY LINK_LIBRARY_OVERRIDE WHOLE_ARCHIVE,tablehaul_core)
  set_property(TARGET ${program} APPEND PROPERTY BUILD_RPATH ${modules_folder})
  target_link_options(${program} PRIVATE LINKER:--export-dynamic-symbol=*tablehaul*,--export-dynamic-symbol=curl_easy_init)
endfunction()

# A few predicted branches for each value are twice as fast as an indirect jump.
set_source_files_properties(src/db/mssql/tds/row_scanner.cpp PROPERTIES COMPILE_OPTIONS -fno-jump-tables)
# GCC misreads the bounds of a buffer inside fmt.
set_source_files_properties(src/table/value_text.cpp PROPERTIES COMPILE_OPTIONS -Wno-array-bounds)

add_executable(tablehaul ${cli_sources})
target_link_libraries(tablehaul PRIVATE tablehaul_core CLI11::CLI11 yaml-cpp::yaml-cpp)
load_modules_in(tablehaul)
# These follow the folders of the build, which installing removes. The second is for Debian, whose odbcinst.ini
# names drivers without their folder.
set_property(TARGET tablehaul APPEND PROPERTY BUILD_RPATH $ORIGIN/../lib/tablehaul /usr/lib/x86_64-linux-gnu/odbc)

if(NOT TABLEHAUL_TESTS)
  return()
endif()

find_package(GTest CONFIG REQUIRED)
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS tests/unit/*.cpp)
add_executable(unit_tests EXCLUDE_FROM_ALL ${test_sources})
target_include_directories(unit_tests PRIVATE tests/unit)
target_compile_options(unit_tests PRIVATE -O0)
target_link_libraries(unit_tests PRIVATE tablehaul_core GTest::gtest_main GTest::gmock)
load_modules_in(unit_tests)

add_subdirectory(tests/fuzz)
