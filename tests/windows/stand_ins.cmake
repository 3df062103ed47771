# Too many templates for one ordinary object file.
target_compile_options(unit_tests PRIVATE -Wa,-mbig-obj)
target_precompile_headers(unit_tests PRIVATE <gmock/gmock.h> <filesystem> <ranges>)

# NVIDIA's library, and that of the performance counters.
add_custom_target(stand_ins)
foreach(name IN ITEMS nvml pdh)
  add_library(${name}_stand_in SHARED EXCLUDE_FROM_ALL stand_in/${name}.cpp)
  target_compile_definitions(${name}_stand_in PRIVATE DRIVER=580 NVML_LIB_EXPORT _WINDOWS)
  target_compile_options(${name}_stand_in PRIVATE -O1 -Wno-deprecated-declarations)
  target_include_directories(${name}_stand_in SYSTEM PRIVATE "${PROJECT_BINARY_DIR}/../nvml-header/nvidia/cu13/include")
  target_link_libraries(${name}_stand_in PRIVATE trainpace_options nlohmann_json::nlohmann_json)
  set_target_properties(${name}_stand_in PROPERTIES
    OUTPUT_NAME ${name} PREFIX "" RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/stand-ins")
  add_dependencies(stand_ins ${name}_stand_in)
endforeach()
