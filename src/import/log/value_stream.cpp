#include "import/log/value_stream.hpp"

#include <algorithm>
#include <cmath>

#include "import/log/thinning.hpp"

namespace trainpace::inline importing {

void ValueStream::add(StreamPoint point) {
  point.peak = point.value;
  points_.push_back(point);
  readings_ += point.readings;
  // Once a log is skimmed, the earlier points are merged to match, or they would outnumber the rest of the
  // run.
  const bool is_far_coarser = point.readings * std::ssize(points_) > 4 * readings_;
  if (points_.size() < kMostItemsKept && !is_far_coarser) return;
  const std::int64_t most =
      std::max(4 * readings_ / static_cast<std::int64_t>(kMostItemsKept), point.readings);
  thin(points_, [&](StreamPoint& into, const StreamPoint& next) {
    if (into.readings + next.readings > most) return false;
    // One NaN among good values must not spread.
    if (!std::isfinite(into.value)) into.value = next.value;
    if (std::isfinite(next.value))
      into.value = std::lerp(into.value, next.value, next.weight / (into.weight + next.weight));
    into.position = next.position;
    into.epoch = next.epoch;
    into.weight += next.weight;
    into.peak = std::max(into.peak, next.peak);
    into.readings += next.readings;
    return true;
  });
}

void ValueStream::replace_last(StreamPoint point) {
  if (!points_.empty()) {
    point.weight = points_.back().weight;
    point.readings = points_.back().readings;
    readings_ -= point.readings;
    points_.pop_back();
  }
  add(point);
}

std::span<const StreamPoint> ValueStream::within(Range range) const {
  return {std::ranges::lower_bound(points_, range.first, {}, &StreamPoint::position),
          std::ranges::lower_bound(points_, std::max(range.first, range.end), {}, &StreamPoint::position)};
}

}  // namespace trainpace::inline importing
