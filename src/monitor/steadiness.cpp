#include "monitor/steadiness.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <span>

namespace trainpace::inline monitor {
namespace {

constexpr double kLatelySeconds = 25;

// The rate of the printed counter that moved last, or of the counter from the stacks if none is printed. It
// is 0 if there are too few points to tell.
double steps_per_second(const Recording& recording, std::span<const CounterPoint> points) {
  if (points.empty()) return 0;
  const auto latest_first = std::views::reverse(points);
  const auto printed = std::ranges::find_if(latest_first, [&](const CounterPoint& point) {
    return recording.counters[point.counter].kind != CounterKind::stack_cycle;
  });
  const CounterPoint& last = printed == latest_first.end() ? points.back() : *printed;
  const CounterPoint& first = *std::ranges::find(points, last.counter, &CounterPoint::counter);
  const double seconds = last.time - first.time;
  return seconds > kLatelySeconds / 2 ? static_cast<double>(last.advanced - first.advanced) / seconds : 0;
}

}  // namespace

double SteadinessWatch::steady_seconds(const Recording& recording) {
  constexpr double kNotableChange = 0.15;
  const double now = recording.header.recorded_until;
  const std::vector<CounterPoint>& all = recording.points;
  const auto earlier = std::ranges::find_if(
      std::views::reverse(all), [&](const CounterPoint& point) { return point.time < now - kLatelySeconds; });
  const std::span lately(earlier.base(), all.end());
  const double pace = steps_per_second(recording, lately);
  const bool has_lost_loss = std::ranges::any_of(
      lately, [](const CounterPoint& point) { return point.loss && !std::isfinite(*point.loss); });
  if (std::abs(pace - steps_per_second_) >= kNotableChange * steps_per_second_ || has_lost_loss) {
    steps_per_second_ = pace;
    disturbed_at_ = now;
  }
  if (!recording.messages.empty()) disturbed_at_ = std::max(disturbed_at_, recording.messages.back().time);
  return now - disturbed_at_;
}

}  // namespace trainpace::inline monitor
