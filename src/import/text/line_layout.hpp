// Where the numbers of a line are. Lines that differ only in their digits share a layout, so that is worked
// out once for all of them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/eight_bytes.hpp"

namespace trainpace::inline importing {

// A hash that ignores which digits the line has.
std::uint64_t layout_hash(std::string_view text);

// Up to eight digits of a number, which may have a decimal mark among them.
struct PlacedDigits {
  std::uint32_t offset = 0;
  std::uint32_t shift = 0;       // in bits, to put the last digit at the end of the eight bytes
  std::uint64_t after_mark = 0;  // These two pick the digits from those bytes.
  std::uint64_t before_mark = 0;
  double weight = 1;

  // The line has to have eight bytes at least. Digits with equal spellings have equal values.
  [[nodiscard]] std::uint64_t spelling_in(std::string_view line) const {
    return (eight_bytes_at(&line[offset]) << shift) & (after_mark | before_mark);
  }

  // Joins neighbouring digits into pairs, then those into fours, and then those into the whole.
  [[nodiscard]] double value_in(std::string_view line) const {
    const std::uint64_t spelling = spelling_in(line);
    std::uint64_t digits = ((spelling & after_mark) | ((spelling & before_mark) << 8U)) & (0x0f * kEachByte);
    digits = ((digits * ((10U << 8U) + 1)) >> 8U) & 0x00ff00ff00ff00ffU;
    digits = ((digits * ((100U << 16U) + 1)) >> 16U) & 0x0000ffff0000ffffU;
    return static_cast<std::int32_t>((digits * ((std::uint64_t{10'000} << 32U) + 1)) >> 32U) * weight;
  }
};

// "12:03:04,567" is one number, in seconds.
struct PlacedNumber {
  std::size_t start = 0;
  PlacedDigits last;
  std::vector<PlacedDigits> leading;
  double rounding = 0;  // the value of its last digit, or 0 if it is a count

  [[nodiscard]] double value_in(std::string_view line) const {
    double value = last.value_in(line);
    for (const PlacedDigits& digits : leading) value += digits.value_in(line);
    return value;
  }
};

class LineLayout {
 public:
  explicit LineLayout(std::string_view text);

  // The line without blanks and the characters that draw a bar, and with each number as one '0'.
  [[nodiscard]] const std::string& words() const { return words_; }
  [[nodiscard]] std::size_t length() const { return length_; }
  [[nodiscard]] std::span<const PlacedNumber> numbers() const { return numbers_; }

 private:
  std::string words_;
  std::size_t length_;
  std::vector<PlacedNumber> numbers_;
};

}  // namespace trainpace::inline importing
