#include "model/ranks.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace trainpace {

std::string say_ranks(std::vector<std::int64_t> ranks) {
  constexpr std::size_t kMostPieces = 6;
  if (ranks.empty()) return "no rank";
  std::ranges::sort(ranks);
  std::vector<std::string> pieces;
  std::size_t first = 0;
  while (first < ranks.size() && pieces.size() < kMostPieces) {
    std::size_t last = first;
    while (last + 1 < ranks.size() && ranks[last + 1] - 1 == ranks[last]) ++last;
    if (last == first + 1) last = first;
    pieces.push_back(std::to_string(ranks[first]) + (last > first ? "-" + std::to_string(ranks[last]) : ""));
    first = last + 1;
  }
  if (first < ranks.size()) pieces.push_back(std::to_string(ranks.size() - first) + " more");
  const std::string final = pieces.back();
  pieces.pop_back();
  return (ranks.size() == 1 ? "rank " : "ranks ") + joined(pieces, ", ") + (pieces.empty() ? "" : " and ") +
         final;
}

}  // namespace trainpace
