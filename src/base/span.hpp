// A stretch of a run, in seconds since the run began.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace trainpace::inline base {

struct Span {
  double start = 0;
  double end = 0;

  [[nodiscard]] double seconds() const { return end - start; }
  [[nodiscard]] double middle() const { return (start + end) / 2; }
  [[nodiscard]] bool contains(double time) const { return time >= start && time <= end; }
  [[nodiscard]] double overlap_seconds(Span other) const {
    return std::max(0.0, std::min(end, other.end) - std::max(start, other.start));
  }
  bool operator==(const Span&) const = default;
};

struct TimedValue {
  double time = 0;
  double value = 0;
};

// The value on the straight line between the nearest two points, or beyond the ends, that of the nearer end.
// There has to be a point, and all have to be in the order of their `time`.
template <typename Point>
double interpolated(const std::vector<Point>& points, double time, auto Point::* value) {
  const auto later = std::ranges::upper_bound(points, time, {}, &Point::time);
  if (later == points.begin()) return static_cast<double>(points.front().*value);
  const Point& earlier = *std::prev(later);
  if (later == points.end()) return static_cast<double>(earlier.*value);
  return std::lerp(static_cast<double>(earlier.*value), static_cast<double>(*later.*value),
                   (time - earlier.time) / (later->time - earlier.time));
}

}  // namespace trainpace::inline base
