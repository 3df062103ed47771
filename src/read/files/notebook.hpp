// A Jupyter notebook as the text that its cells and their saved outputs show.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace trainpace {

// Empty if it is none.
std::optional<std::string> text_of_notebook(std::string_view json);

}  // namespace trainpace
