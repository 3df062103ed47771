// Keeps a growing list short, by joining neighbours.
#pragma once

#include <cstddef>
#include <vector>

namespace trainpace::inline importing {

inline constexpr std::size_t kMostItemsKept = 4096;

// `join(into, next)` returns whether it merged the two. The items at both ends are never merged.
template <typename Item>
void thin(std::vector<Item>& items, auto join) {
  constexpr std::size_t kSharpEnd = 64;
  if (items.size() <= 2 * kSharpEnd) return;
  std::size_t kept = kSharpEnd;
  for (std::size_t index = kSharpEnd + 1; index < items.size(); ++index) {
    if (index + kSharpEnd >= items.size() || !join(items[kept], items[index])) items[++kept] = items[index];
  }
  items.resize(kept + 1);
}

}  // namespace trainpace::inline importing
