# Each library comes from the system, or else from the release that Debian 12 ships.
# FETCHCONTENT_SOURCE_DIR_<NAME> points a download at a local copy.
include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()
set(CMAKE_POLICY_VERSION_MINIMUM 3.5) # the pinned releases predate CMake 4
set(CMAKE_POLICY_DEFAULT_CMP0077 NEW) # lets the variables below override their options
set(BUILD_SHARED_LIBS OFF)
set(RE2_BUILD_TESTING OFF)
set(INSTALL_GTEST OFF)
set(YAML_CPP_BUILD_TOOLS OFF)

option(TRAINPACE_SYSTEM_LIBRARIES "Prefer installed libraries to the pinned sources" ON)

# Our warnings are errors, and should not apply to other people's headers.
function(mark_as_system target)
  get_target_property(real ${target} ALIASED_TARGET)
  if(NOT real)
    set(real ${target})
  endif()
  get_target_property(folders ${real} INTERFACE_INCLUDE_DIRECTORIES)
  set_target_properties(${real} PROPERTIES INTERFACE_SYSTEM_INCLUDE_DIRECTORIES "${folders}")
endfunction()

macro(fetch_library name target repository tag)
  FetchContent_Declare(${name} GIT_REPOSITORY "https://github.com/${repository}.git" GIT_TAG ${tag})
  FetchContent_MakeAvailable(${name})
  mark_as_system(${target})
endmacro()

macro(require_library name minimum target repository tag)
  if(TRAINPACE_SYSTEM_LIBRARIES)
    find_package(${name} ${minimum} QUIET CONFIG)
  endif()
  if(NOT TARGET ${target})
    fetch_library(${name} ${target} ${repository} ${tag})
  endif()
endmacro()

find_package(Threads REQUIRED)
require_library(fmt 8 fmt::fmt fmtlib/fmt 9.1.0)

set(TRAINPACE_HEADERS "" CACHE PATH "For a build with another toolchain: a folder with the libraries that are only headers")
if(TRAINPACE_HEADERS)
  foreach(target IN ITEMS CLI11::CLI11 nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
    add_library(${target} INTERFACE IMPORTED)
    target_include_directories(${target} INTERFACE "${TRAINPACE_HEADERS}")
  endforeach()
else()
  require_library(CLI11 2.1 CLI11::CLI11 CLIUtils/CLI11 v2.1.2)
  require_library(nlohmann_json 3.10 nlohmann_json::nlohmann_json nlohmann/json v3.11.2)
  require_library(tomlplusplus 3.2 tomlplusplus::tomlplusplus marzer/tomlplusplus v3.3.0)
endif()

if(TRAINPACE_SYSTEM_LIBRARIES)
  find_package(yaml-cpp 0.7 QUIET CONFIG)
endif()
if(NOT yaml-cpp_FOUND)
  fetch_library(yaml-cpp yaml-cpp jbeder/yaml-cpp yaml-cpp-0.7.0)
elseif(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp) # its name before 0.8
endif()

# For a library that is only headers, so that its own build is left out.
function(require_headers name header repository tag)
  if(TRAINPACE_HEADERS)
    set(${name}_HEADERS "${TRAINPACE_HEADERS}")
  elseif(TRAINPACE_SYSTEM_LIBRARIES)
    find_path(${name}_HEADERS ${header})
  endif()
  if(NOT ${name}_HEADERS)
    FetchContent_Declare(${name} GIT_REPOSITORY "https://github.com/${repository}.git" GIT_TAG ${tag}
      SOURCE_SUBDIR include)
    FetchContent_MakeAvailable(${name})
    set(${name}_HEADERS "${${name}_SOURCE_DIR}/include")
  endif()
  add_library(${name} INTERFACE)
  target_include_directories(${name} SYSTEM INTERFACE "${${name}_HEADERS}")
endfunction()

require_headers(protozero protozero/pbf_reader.hpp mapbox/protozero v1.7.1)
require_headers(date date/date.h HowardHinnant/date v3.0.1)

# Debian puts this header in a folder, and its repository has it at the top.
if(TRAINPACE_HEADERS)
  set(mustache_HEADERS "${TRAINPACE_HEADERS}/kainjow")
elseif(TRAINPACE_SYSTEM_LIBRARIES)
  find_path(mustache_HEADERS mustache.hpp PATH_SUFFIXES kainjow)
endif()
if(NOT mustache_HEADERS)
  FetchContent_Declare(mustache GIT_REPOSITORY https://github.com/kainjow/Mustache.git GIT_TAG v4.1
    SOURCE_SUBDIR only-the-header)
  FetchContent_MakeAvailable(mustache)
  set(mustache_HEADERS "${mustache_SOURCE_DIR}")
endif()
add_library(mustache INTERFACE)
target_include_directories(mustache SYSTEM INTERFACE "${mustache_HEADERS}")

# Only headers are used, for CSV, UTF-8, UTF-16 and CRC. Its repositories lack one tree of headers, so the release is fetched.
if(TRAINPACE_HEADERS)
  set(boost_HEADERS "${TRAINPACE_HEADERS}")
elseif(TRAINPACE_SYSTEM_LIBRARIES)
  find_path(boost_HEADERS boost/tokenizer.hpp)
endif()
if(NOT boost_HEADERS)
  FetchContent_Declare(boost URL https://archives.boost.io/release/1.74.0/source/boost_1_74_0.tar.bz2
    URL_HASH SHA256=83bfc1507731a0906e387fc28b7ef5417d591429e51e788417fe9ff025e116b1 SOURCE_SUBDIR boost)
  FetchContent_MakeAvailable(boost)
  set(boost_HEADERS "${boost_SOURCE_DIR}")
endif()
add_library(boost INTERFACE)
target_include_directories(boost SYSTEM INTERFACE "${boost_HEADERS}")

# Distributions describe RE2 through pkg-config only.
if(TRAINPACE_SYSTEM_LIBRARIES)
  find_package(PkgConfig QUIET)
  if(PkgConfig_FOUND)
    pkg_check_modules(RE2 QUIET IMPORTED_TARGET re2)
  endif()
endif()
if(RE2_FOUND)
  add_library(re2::re2 INTERFACE IMPORTED)
  # Not its compile flags, which ask for C++11.
  target_include_directories(re2::re2 INTERFACE ${RE2_INCLUDE_DIRS})
  target_link_libraries(re2::re2 INTERFACE ${RE2_LINK_LIBRARIES})
else()
  fetch_library(re2 re2::re2 google/re2 2022-06-01)
endif()

# The header alone is best: a system's build loads OpenSSL and two compressors into each of our processes.
add_library(httplib INTERFACE)
if(TRAINPACE_SYSTEM_LIBRARIES AND PkgConfig_FOUND AND NOT FETCHCONTENT_SOURCE_DIR_HTTPLIB)
  pkg_check_modules(HTTPLIB QUIET IMPORTED_TARGET cpp-httplib>=0.11)
endif()
if(HTTPLIB_FOUND AND NOT FETCHCONTENT_SOURCE_DIR_HTTPLIB)
  target_link_libraries(httplib INTERFACE PkgConfig::HTTPLIB)
else()
  FetchContent_Declare(httplib GIT_REPOSITORY https://github.com/yhirose/cpp-httplib.git GIT_TAG v0.11.4
    SOURCE_SUBDIR only-the-header)
  FetchContent_MakeAvailable(httplib)
  target_include_directories(httplib SYSTEM INTERFACE "${httplib_SOURCE_DIR}")
endif()

if(TRAINPACE_SYSTEM_LIBRARIES)
  find_package(SQLite3 3.31 QUIET)
endif()
if(NOT SQLite3_FOUND)
  FetchContent_Declare(sqlite
    URL https://www.sqlite.org/2022/sqlite-amalgamation-3400100.zip
    URL_HASH SHA256=49112cc7328392aa4e3e5dae0b2f6736d0153430143d21f69327788ff4efe734)
  FetchContent_MakeAvailable(sqlite)
  add_library(sqlite STATIC "${sqlite_SOURCE_DIR}/sqlite3.c")
  target_compile_definitions(sqlite PRIVATE SQLITE_OMIT_LOAD_EXTENSION SQLITE_DEFAULT_MEMSTATUS=0)
  target_include_directories(sqlite SYSTEM PUBLIC "${sqlite_SOURCE_DIR}")
  add_library(SQLite3::SQLite3 ALIAS sqlite)
elseif(NOT TARGET SQLite3::SQLite3)
  add_library(SQLite3::SQLite3 ALIAS SQLite::SQLite3) # its name in older CMake
endif()

# Only its reader is compiled, since its own build adds a shared library and programs.
if(TRAINPACE_SYSTEM_LIBRARIES)
  find_package(ZLIB QUIET)
endif()
if(NOT ZLIB_FOUND)
  FetchContent_Declare(zlib GIT_REPOSITORY https://github.com/madler/zlib.git GIT_TAG v1.2.13
    SOURCE_SUBDIR only-the-reader)
  FetchContent_MakeAvailable(zlib)
  set(zlib_sources adler32.c crc32.c inffast.c inflate.c inftrees.c zutil.c)
  list(TRANSFORM zlib_sources PREPEND "${zlib_SOURCE_DIR}/")
  add_library(zlib STATIC ${zlib_sources})
  # Release 1.2.13 takes macOS for the classic Mac OS, and defines this function away.
  target_compile_definitions(zlib PRIVATE $<$<PLATFORM_ID:Darwin>:fdopen=fdopen>)
  target_include_directories(zlib SYSTEM PUBLIC "${zlib_SOURCE_DIR}")
  add_library(ZLIB::ZLIB ALIAS zlib)
endif()

# Only its one source file is compiled, since its own build adds tools and tests.
if(TRAINPACE_SYSTEM_LIBRARIES)
  find_package(simdjson QUIET CONFIG)
endif()
if(NOT TARGET simdjson::simdjson)
  FetchContent_Declare(simdjson GIT_REPOSITORY https://github.com/simdjson/simdjson.git GIT_TAG v3.0.1
    SOURCE_SUBDIR only-the-parser)
  FetchContent_MakeAvailable(simdjson)
  add_library(simdjson STATIC "${simdjson_SOURCE_DIR}/src/simdjson.cpp")
  target_compile_options(simdjson PRIVATE -O2)
  target_include_directories(simdjson SYSTEM PUBLIC "${simdjson_SOURCE_DIR}/include" PRIVATE "${simdjson_SOURCE_DIR}/src")
  add_library(simdjson::simdjson ALIAS simdjson)
endif()

# Its own build would bring a second SQLite, so only its sources are taken.
if(TRAINPACE_SYSTEM_LIBRARIES AND SQLite3_FOUND)
  find_library(SQLITECPP_LIBRARY SQLiteCpp)
endif()
if(SQLITECPP_LIBRARY)
  add_library(sqlitecpp INTERFACE)
  target_link_libraries(sqlitecpp INTERFACE "${SQLITECPP_LIBRARY}" SQLite3::SQLite3)
else()
  FetchContent_Declare(sqlitecpp GIT_REPOSITORY https://github.com/SRombauts/SQLiteCpp.git GIT_TAG 3.2.1
    SOURCE_SUBDIR include)
  FetchContent_MakeAvailable(sqlitecpp)
  file(GLOB sqlitecpp_sources "${sqlitecpp_SOURCE_DIR}/src/*.cpp")
  add_library(sqlitecpp STATIC ${sqlitecpp_sources})
  target_compile_definitions(sqlitecpp PRIVATE SQLITE_OMIT_LOAD_EXTENSION)
  target_compile_options(sqlitecpp PRIVATE "SHELL:-include cstdint") # Release 3.2.1 lacks it, and GCC 13 needs it.
  target_include_directories(sqlitecpp SYSTEM PUBLIC "${sqlitecpp_SOURCE_DIR}/include")
  target_link_libraries(sqlitecpp PUBLIC SQLite3::SQLite3)
endif()

if(TRAINPACE_TESTS)
  require_library(GTest 1.11 GTest::gmock_main google/googletest release-1.12.1)
  if(NOT WIN32)
    require_library(rapidcheck "" rapidcheck emil-e/rapidcheck 08b5058)
  endif()
endif()
