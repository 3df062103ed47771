// UTF-8 text by the character, and the room that each takes on a terminal.
#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace trainpace {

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

inline void append_utf8(std::string& text, unsigned code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  unsigned trailing = 1U + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  text += static_cast<char>((0xff80U >> trailing) | (code >> (6 * trailing)));
  while (trailing-- > 0) text += static_cast<char>(0x80U | ((code >> (6 * trailing)) & 0x3fU));
}

inline bool is_among(unsigned code, std::initializer_list<std::pair<unsigned, unsigned>> ranges) {
  return std::ranges::any_of(ranges,
                             [&](const auto& range) { return code >= range.first && code <= range.second; });
}

// Accents take no column; East Asian scripts and emoji take two.
inline std::size_t width_of(unsigned code) {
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

}  // namespace trainpace
