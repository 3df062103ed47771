// Tells the flags in a sentence from its prose, so that what is to be pasted can be set apart.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace trainpace {

constexpr bool is_flag(std::string_view word) { return word.starts_with("--") && word.size() > 2; }

// As in "--method qlora", but not in "--compile and".
inline bool is_value_of(std::string_view previous, std::string_view word) {
  constexpr auto kProse = std::to_array<std::string_view>(
      {"·", "and", "as", "for", "from", "if", "in", "is", "lists,", "on", "or", "so", "to", "with"});
  return is_flag(previous) && previous.find_first_of("=,;:.") == std::string_view::npos &&
         std::ranges::count(kProse, word) == 0;
}

}  // namespace trainpace
