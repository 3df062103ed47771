cmake_minimum_required(VERSION 3.22)
project(trainpace VERSION 0.1.0 LANGUAGES C CXX)

option(TRAINPACE_TESTS "Build the unit tests" OFF)
option(TRAINPACE_WERROR "Treat compiler warnings as errors" OFF)
option(TRAINPACE_SANITIZE "With Clang: ASan, UBSan, checked containers, and coverage for libFuzzer" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# -O2 takes a third longer to compile, and pays only in the files that get it below.
string(REPLACE "-O3" "-O1" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_BUILD_TYPE STREQUAL "Release")
  # Code that handles exceptions is put aside, and unused code is dropped, so that a run keeps fewer pages in memory.
  add_compile_options(-freorder-blocks-and-partition -freorder-functions -ffunction-sections)
  add_link_options(-Wl,--gc-sections)
  set(arranges_code ON)
endif()

include(cmake/dependencies.cmake)
include(cmake/embed_files.cmake)
include(cmake/quick_build.cmake)

add_library(trainpace_options INTERFACE)
# On Linux for Arm, char would otherwise be unsigned.
target_compile_options(trainpace_options INTERFACE -fsigned-char
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${TRAINPACE_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 raises these inside std::string and std::optional, on correct code.
  target_compile_options(trainpace_options INTERFACE -Wno-restrict -Wno-maybe-uninitialized)
endif()
if(TRAINPACE_SANITIZE)
  target_compile_options(trainpace_options INTERFACE -O1 -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link
    -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS -Wno-deprecated-declarations -Wno-missing-designated-field-initializers)
  target_link_options(trainpace_options INTERFACE -fsanitize=address,undefined)
endif()
target_compile_definitions(trainpace_options INTERFACE TRAINPACE_VERSION="${PROJECT_VERSION}")
target_include_directories(trainpace_options INTERFACE src "${PROJECT_BINARY_DIR}/generated")
list_ids("${PROJECT_BINARY_DIR}/generated/message_ids.inc" "${PROJECT_SOURCE_DIR}/data/messages.toml"
  "${PROJECT_SOURCE_DIR}/data/remarks.toml")

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/src/(cli/[^/]*|monitor/metrics_server\\.cpp)$")
if(WIN32)
  set(other_systems "(linux|macos|posix)")
elseif(APPLE)
  set(other_systems "(linux|windows)")
else()
  set(other_systems "(macos|windows)")
endif()
list(FILTER core_sources EXCLUDE REGEX "/src/platform/${other_systems}/[^/]*$")
embed_files("${PROJECT_BINARY_DIR}/generated/embedded_files.cpp"
  data/* web/* python/scripts/*.py python/trainpace_hook/*.py)
add_library(trainpace_core STATIC ${core_sources})
compile_in_groups(trainpace_core 32)
# Every byte of a long log, trace or recording goes through some of these.
set_source_files_properties(src/import/line/console_lines.cpp src/import/line/numbers.cpp src/import/line/labelled_numbers.cpp
  src/import/text/skimmer.cpp src/import/text/line_layout.cpp
  src/import/text/number_watch.cpp src/import/trace/object_splitter.cpp src/import/trace/event_reader.cpp
  src/import/trace/operator_work.cpp src/record/load.cpp src/record/thinning.cpp src/import/recording/processes.cpp
  src/measure/host/usage.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> SKIP_PRECOMPILE_HEADERS ON)
target_sources(trainpace_core PRIVATE "${PROJECT_BINARY_DIR}/generated/embedded_files.cpp")
target_link_libraries(trainpace_core PUBLIC
  trainpace_options fmt::fmt nlohmann_json::nlohmann_json re2::re2 sqlitecpp Threads::Threads
  tomlplusplus::tomlplusplus yaml-cpp::yaml-cpp protozero date boost mustache ZLIB::ZLIB simdjson::simdjson ${CMAKE_DL_LIBS})
target_precompile_headers(trainpace_core PRIVATE ${common_headers})

# Only this file sees the HTTP library, whose flags differ by where it came from.
add_library(trainpace_http STATIC src/monitor/metrics_server.cpp)
target_link_libraries(trainpace_http PUBLIC trainpace_core PRIVATE httplib)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
add_executable(trainpace ${cli_sources})
compile_in_groups(trainpace 32)
if(arranges_code)
  # The layers that watch a run come first, so that the templates which they share with others are placed among them.
  set(watching "unity_src_(base|capture|catalog|import_line|monitor|platform|privacy|record)_")
  target_link_options(trainpace PRIVATE "$<FILTER:$<TARGET_OBJECTS:trainpace_core>,INCLUDE,${watching}>")
endif()
target_link_libraries(trainpace PRIVATE trainpace_http CLI11::CLI11)
# For `make portable`.
set_target_properties(trainpace PROPERTIES BUILD_RPATH "$ORIGIN/lib")

if(WIN32)
  include(cmake/windows.cmake)
endif()

if(SKBUILD)
  install(TARGETS trainpace RUNTIME DESTINATION "${SKBUILD_SCRIPTS_DIR}" COMPONENT program)
else()
  install(TARGETS trainpace RUNTIME COMPONENT program)
endif()

if(TRAINPACE_TESTS)
  add_subdirectory(tests)
endif()
