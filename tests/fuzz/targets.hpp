// An entry for each parser that we wrote. Each takes any bytes, and may neither crash nor throw.
#pragma once

#include <span>
#include <string_view>

namespace trainpace {

struct FuzzTarget {
  std::string_view name;
  void (*take)(std::string_view bytes);
};

std::span<const FuzzTarget> fuzz_targets();

}  // namespace trainpace
