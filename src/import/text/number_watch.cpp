#include "import/text/number_watch.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace trainpace::inline importing {

// Returns whether the number has jumped.
inline bool NumberWatch::take(Column& column, double value, double rounding) const {
  constexpr double kJumpFactor = 8;
  constexpr double kWeightOfLatest = 1.0 / 32;
  // After more lines without a change, nothing of the average is left.
  static constexpr auto kFading = [] {
    std::array<double, 1024> left{1};
    for (std::size_t lines = 1; lines + 1 < left.size(); ++lines)
      left.at(lines) = left.at(lines - 1) * (1 - kWeightOfLatest);
    return left;
  }();
  if (value == column.latest) return false;
  const std::int64_t lines = lines_ - std::exchange(column.changed_at, lines_);
  column.sum += column.latest * static_cast<double>(lines);
  column.falls_over_rises += (4 * static_cast<std::int64_t>(value < column.latest)) - 1;
  const double change = std::abs(value - std::exchange(column.latest, value));
  const double usual = column.usual_change * kFading.at(std::min<std::size_t>(lines - 1, kFading.size() - 1));
  const double limit = (kJumpFactor * usual) + (1.5 * rounding);
  // A jump is capped before it enters the average, or it would hide the next one.
  const double counted = std::min(change, rounding > 0 ? limit : limit + 1);
  column.usual_change = usual + ((counted - usual) * kWeightOfLatest);
  return change > limit;
}

bool NumberWatch::follow(std::string_view line, const LineLayout& layout) {
  std::array<char, 8> padded{};
  if (line.size() < padded.size()) {
    std::ranges::copy(line, padded.begin());
    line = {padded.data(), padded.size()};
  }
  ++lines_;
  columns_.resize(layout.numbers().size());
  bool has_jumped = false;
  auto next = columns_.begin();
  for (const PlacedNumber& number : layout.numbers()) {
    Column& column = *next++;
    const std::uint64_t spelling = number.last.spelling_in(line);
    // Most numbers are the same as in the line before.
    if (spelling == column.spelling && number.leading.empty()) continue;
    column.spelling = number.leading.empty() ? spelling : 0;
    has_jumped |= take(column, number.value_in(line), number.rounding);
  }
  return has_jumped;
}

std::vector<NumberMean> NumberWatch::take_means(std::int64_t count) {
  const auto lines = static_cast<double>(count - std::exchange(lines_given_out_, count));
  std::vector<NumberMean> means;
  means.reserve(columns_.size());
  for (Column& column : columns_) {
    const double sum = column.sum + (column.latest * static_cast<double>(count + 1 - column.changed_at));
    column.sum -= sum;
    means.push_back({.value = sum / std::max(1.0, lines), .goes_up_and_down = column.falls_over_rises > 0});
  }
  return means;
}

}  // namespace trainpace::inline importing
