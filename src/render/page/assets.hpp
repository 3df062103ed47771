// The files of data/page/, which the build compiles in.
#pragma once

#include <string_view>

namespace trainpace {

// `name` is the file's name without its extension.
std::string_view page_asset(std::string_view name);

}  // namespace trainpace
