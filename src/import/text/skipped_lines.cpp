#include "import/text/skipped_lines.hpp"

#include <algorithm>
#include <cmath>

namespace trainpace::inline importing {

void SkippedLines::average_timers(LogLine& line) const {
  constexpr std::size_t kShortestReadable = 8;
  if (means.empty() || text.size() < kShortestReadable) return;
  const std::span<const PlacedNumber> numbers = layout->numbers();
  for (const Field field :
       {Field::step_time, Field::compute_time, Field::data_time, Field::forward_time, Field::backward_time,
        Field::optimizer_time, Field::communication_time, Field::generation_time, Field::bare_time}) {
    std::optional<Figure>& figure = line.figures[field];
    if (!figure || figure->is_clock) continue;
    const auto number = std::ranges::find(numbers, figure->place,
                                          [&](const PlacedNumber& each) { return &text[each.start]; });
    if (number == numbers.end()) continue;
    const NumberMean& mean = means[static_cast<std::size_t>(number - numbers.begin())];
    const double unit = figure->unit_seconds;
    // The digits are only a part of a figure such as "2.5e-01" or "1m 2s".
    const bool is_whole_figure = std::abs((number->value_in(text) * unit) - figure->value) < 1e-9 * unit;
    if (is_whole_figure && (field != Field::bare_time || mean.goes_up_and_down))
      figure->value = mean.value * unit;
  }
  if (line.progress) line.progress->printed_seconds_per_step = printed_seconds_per_step(line.figures);
}

}  // namespace trainpace::inline importing
