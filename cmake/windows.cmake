# One program, which needs only the DLLs of Windows 10 itself.
enable_language(RC)
target_compile_definitions(trainpace_options INTERFACE
  NOMINMAX WIN32_LEAN_AND_MEAN UNICODE _WIN32_WINNT=0x0A00 NTDDI_VERSION=0x0A000007)
if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 raises these inside std::string, on correct code.
  target_compile_options(trainpace_options INTERFACE -Wno-array-bounds -Wno-stringop-overflow -Wno-stringop-overread)
endif()
# The stack is as large as on Linux.
target_link_options(trainpace_options INTERFACE -static -Wl,--stack,8388608 $<$<CONFIG:Release>:-s>)
# See utf8_paths.cpp.
target_link_options(trainpace_core INTERFACE -Wl,--wrap=mbrtowc,--undefined=__wrap_mbrtowc)
target_link_libraries(trainpace_core PUBLIC ntdll psapi ws2_32)
target_sources(trainpace_core INTERFACE "${PROJECT_SOURCE_DIR}/src/platform/windows/trainpace.rc")
