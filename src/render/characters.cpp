#include "render/characters.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "model/text.hpp"

namespace trainpace {
namespace {

// Calls `use(bytes, code point)`.
void for_each_character(std::string_view text, auto use) {
  while (!text.empty()) {
    const unsigned lead = static_cast<unsigned char>(text.front());
    std::size_t length = 1;
    for (const unsigned least : {0xc0U, 0xe0U, 0xf0U}) length += lead >= least ? 1 : 0;
    const std::string_view bytes = text.substr(0, length);
    unsigned code = length == 1 ? lead : lead & (0x7fU >> length);
    for (const char byte : bytes.substr(1)) code = (code << 6U) | (static_cast<unsigned char>(byte) & 0x3fU);
    use(bytes, code);
    text.remove_prefix(bytes.size());
  }
}

bool is_among(unsigned code, std::initializer_list<std::pair<unsigned, unsigned>> ranges) {
  return std::ranges::any_of(ranges,
                             [&](const auto& range) { return code >= range.first && code <= range.second; });
}

// Accents take no column; East Asian scripts and emoji take two.
std::size_t width_of(unsigned code) {
  if (is_among(code, {{0x300, 0x36f}, {0x200b, 0x200f}, {0xfe00, 0xfe0f}})) return 0;
  return is_among(code, {{0x1100, 0x115f},
                         {0x2e80, 0xa4cf},
                         {0xac00, 0xd7a3},
                         {0xf900, 0xfaff},
                         {0xff00, 0xff60},
                         {0x1f300, 0x1faff},
                         {0x20000, 0x3fffd}})
             ? 2
             : 1;
}

}  // namespace

std::string harmless(std::string_view text) {
  std::string result;
  for_each_character(printable(text), [&](std::string_view bytes, unsigned code) {
    result += is_among(code, {{0x2028, 0x202e}, {0x2066, 0x2069}}) ? "?" : bytes;
  });
  return result;
}

std::string in_ascii(std::string_view text) {
  using Likeness = std::pair<std::string_view, std::string_view>;
  constexpr auto kLikenesses = std::to_array<Likeness>({{"·", "-"},
                                                        {"×", "x"},
                                                        {"→", "->"},
                                                        {"°", ""},
                                                        {"µ", "u"},
                                                        {"²", "^2"},
                                                        {"▌", ""},
                                                        {"░", "."},
                                                        {"▁", "_"},
                                                        {"▂", "."},
                                                        {"▃", ":"},
                                                        {"▄", "-"},
                                                        {"▅", "="},
                                                        {"▆", "+"},
                                                        {"▇", "*"},
                                                        {"█", "#"}});
  std::string result;
  for_each_character(text, [&](std::string_view bytes, unsigned code) {
    const auto* const likeness = std::ranges::find(kLikenesses, bytes, &Likeness::first);
    if (likeness != kLikenesses.end()) {
      result += likeness->second;
    } else {
      result += code < 0x80 ? bytes : "?";
    }
  });
  return result;
}

std::size_t columns_of(std::string_view text) {
  std::size_t columns = 0;
  for_each_character(text, [&](std::string_view, unsigned code) { columns += width_of(code); });
  return columns;
}

std::string cut_to(std::string_view text, std::size_t columns) {
  constexpr std::string_view kCut = "...";
  if (columns_of(text) <= columns) return std::string(text);
  std::string result;
  std::size_t used = kCut.size();
  for_each_character(text, [&](std::string_view bytes, unsigned code) {
    used += width_of(code);
    if (used <= columns) result += bytes;
  });
  return result.append(kCut);
}

}  // namespace trainpace
