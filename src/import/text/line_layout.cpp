#include "import/text/line_layout.hpp"

#include <algorithm>
#include <array>

namespace trainpace::inline importing {
namespace {

constexpr std::size_t kWord = 8;
constexpr std::size_t kBlock = sizeof(TwiceEightBytes);

constexpr auto kIsOfShape = [] {
  std::array<bool, 256> table{};
  for (char letter = '!'; letter <= '~'; ++letter)
    table.at(letter) = std::string_view("#=>.-").find(letter) == std::string_view::npos;
  return table;
}();

constexpr std::array<double, kWord + 1> kPowersOfTen{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8};

bool has_digit_at(std::string_view text, std::size_t at) {
  return at < text.size() && text[at] >= '0' && text[at] <= '9';
}

bool take_mark(std::string_view text, std::size_t& at, char mark) {
  const bool is_there = has_digit_at(text, at + 1) && text[at] == mark;
  if (is_there) ++at;
  return is_there;
}

// Up to eight characters of a number.
struct DigitRun {
  std::size_t end = 0;
  std::size_t length = 0;
  std::size_t after_mark = 0;  // the digits after its decimal mark, or all if it has none
  double weight = 1;
};

// Returns ten to the power of how many it took. Of a very long run, only the first are looked at.
double take_digits(std::string_view text, std::size_t& at, std::vector<DigitRun>& runs) {
  constexpr std::size_t kMostParts = 3;
  const std::size_t first_part = runs.size();
  double scale = 1;
  while (has_digit_at(text, at)) {
    const std::size_t start = at;
    while (at - start < kWord && has_digit_at(text, at)) ++at;
    if (runs.size() - first_part == kMostParts) continue;
    scale *= kPowersOfTen.at(at - start);
    for (DigitRun& earlier : std::span(runs).subspan(first_part))
      earlier.weight *= kPowersOfTen.at(at - start);
    runs.push_back({.end = at, .length = at - start, .after_mark = at - start});
  }
  return scale;
}

// Fills `runs`, and returns the number's rounding.
double take_number(std::string_view text, std::size_t& at, std::vector<DigitRun>& runs) {
  double rounding = 0;
  runs.clear();
  take_digits(text, at, runs);
  constexpr int kMostColons = 3;
  for (int colons = 0; colons < kMostColons && take_mark(text, at, ':'); ++colons) {
    for (DigitRun& earlier : runs) earlier.weight *= 60;
    take_digits(text, at, runs);
    rounding = 1;
  }
  if (!take_mark(text, at, '.') && !(rounding > 0 && take_mark(text, at, ','))) return rounding;
  const std::size_t wholes = runs.size();
  rounding = 1 / take_digits(text, at, runs);
  for (DigitRun& decimals : std::span(runs).subspan(wholes)) decimals.weight *= rounding;
  // A short number such as "0.2431" is read in one go.
  const DigitRun whole = runs[wholes - 1];
  if (const std::size_t length = at - whole.end + whole.length; length <= kWord) {
    runs[wholes - 1] = {.end = at, .length = length, .after_mark = runs.back().length, .weight = rounding};
    runs.pop_back();
  }
  return rounding;
}

PlacedDigits placed(const DigitRun& run) {
  const auto last_bytes = [](std::size_t count) { return ~std::uint64_t{0} << (8 * (kWord - count)); };
  const std::size_t offset = std::max(run.end, kWord) - kWord;
  const bool has_mark = run.after_mark < run.length;
  return {.offset = static_cast<std::uint32_t>(offset),
          .shift = static_cast<std::uint32_t>(8 * (offset + kWord - run.end)),
          .after_mark = last_bytes(run.after_mark),
          .before_mark = has_mark ? last_bytes(run.length) ^ last_bytes(run.after_mark + 1) : 0,
          .weight = run.weight};
}

}  // namespace

std::uint64_t layout_hash(std::string_view text) {
  constexpr std::uint64_t kMixer = 0x9e3779b97f4a7c15;
  std::uint64_t hash = text.size();
  std::array<char, kBlock> padded{};
  if (text.size() < kBlock) {
    std::ranges::copy(text, padded.begin());
    text = {padded.data(), kBlock};
  }
  const auto take_block = [&](std::size_t at) {
    const auto bytes = twice_eight_bytes_at(&text[at]);
    const auto plain = halves_of(bytes & ~(std::bit_cast<TwiceEightBytes>(bytes - '0' < 10) & 0x0f));
    hash = std::rotl(hash, 23) + ((plain[0] * kMixer) ^ std::rotl(plain[1] * kMixer, 32));
  };
  for (std::size_t at = 0; at + kBlock < text.size(); at += kBlock) take_block(at);
  take_block(text.size() - kBlock);
  return (hash ^ (hash >> 32U)) * kMixer;
}

LineLayout::LineLayout(std::string_view text) : length_(text.size()) {
  words_.reserve(text.size());
  std::vector<DigitRun> runs;
  for (std::size_t at = 0; at < text.size();) {
    if (!has_digit_at(text, at)) {
      if (const char letter = text[at++]; kIsOfShape.at(static_cast<unsigned char>(letter))) words_ += letter;
      continue;
    }
    words_ += '0';
    const std::size_t start = at;
    const double rounding = take_number(text, at, runs);
    numbers_.push_back({.start = start, .last = placed(runs.back()), .rounding = rounding});
    std::transform(runs.begin(), runs.end() - 1, std::back_inserter(numbers_.back().leading), placed);
  }
}

}  // namespace trainpace::inline importing
