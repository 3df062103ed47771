# Most of a compiler's time goes to the same headers and templates in every file. Precompiled headers and unity groups
# let it meet them seldom.

# Compiles a target's files in groups within each layer of src/, or else within each folder. A name in an anonymous
# namespace must therefore be unique there. A file's group comes from its name, so that a new file leaves the other
# groups as they are.
function(compile_in_groups target files_in_a_group)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    get_filename_component(folder "${source}" DIRECTORY)
    file(RELATIVE_PATH part "${PROJECT_SOURCE_DIR}" "${folder}")
    # Each system's files have their own lint settings. A live run needs only the readers of lines, so these lie together.
    if(NOT part MATCHES "^src/(platform|import/line)")
      string(REGEX REPLACE "^(src/[^/]+).*" "\\1" part "${part}")
    endif()
    list(APPEND parts "${part}")
  endforeach()
  foreach(source part IN ZIP_LISTS sources parts)
    set(neighbours ${parts})
    list(FILTER neighbours INCLUDE REGEX "^${part}$")
    list(LENGTH neighbours count)
    math(EXPR groups "(${count} + ${files_in_a_group} - 1) / ${files_in_a_group}")
    get_filename_component(name "${source}" NAME)
    string(MD5 hash "${name}")
    string(SUBSTRING "${hash}" 0 6 hash)
    math(EXPR number "0x${hash} % ${groups}")
    string(MAKE_C_IDENTIFIER "${part}/${number}" group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

set(common_headers <algorithm> <array> <chrono> <cmath> <filesystem> <functional> <map> <memory> <optional> <ranges>
  <set> <span> <string> <vector> <fmt/core.h>)
