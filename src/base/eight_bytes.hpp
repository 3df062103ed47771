// Looks at eight bytes of text at once, where every byte of a large file has to be seen.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace trainpace::inline base {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::uint64_t kEachByte = 0x0101010101010101;

// The first byte becomes the lowest.
inline std::uint64_t eight_bytes_at(const char* text) {
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, text, sizeof bytes);
  return bytes;
}

// These two set the top bit of each byte that they find, and clear all other bits. `limit` is at most 128.
constexpr std::uint64_t bytes_below(std::uint64_t bytes, unsigned limit) {
  return ~(((bytes & (0x7f * kEachByte)) + ((0x80 - limit) * kEachByte)) | bytes) & (0x80 * kEachByte);
}

constexpr std::uint64_t bytes_equal_to(std::uint64_t bytes, char letter) {
  return bytes_below(bytes ^ (static_cast<unsigned char>(letter) * kEachByte), 1);
}

// The compiler works on all of these bytes in one instruction, on any processor. A comparison sets all bits
// of each byte for which it holds.
using TwiceEightBytes [[gnu::vector_size(16)]] = std::uint8_t;

inline TwiceEightBytes twice_eight_bytes_at(const char* text) {
  TwiceEightBytes bytes;
  std::memcpy(&bytes, text, sizeof bytes);
  return bytes;
}

inline std::array<std::uint64_t, 2> halves_of(auto twice_eight_bytes) {
  return std::bit_cast<std::array<std::uint64_t, 2>>(twice_eight_bytes);
}

}  // namespace trainpace::inline base
