#include "measure/pace/trend.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include <numeric>
#include "base/statistics.hpp"

namespace trainpace::inline measure {
namespace {

using Windows = std::vector<Stretch>;
using Values = std::span<const double>;

constexpr double kShortestWindowSeconds = 0.5;
constexpr std::size_t kFewestOnEachSide = 3;
constexpr double kShortestSideSeconds = 3;

constexpr double kLeastSeparation = 5;  // standard errors between the two sides of a jump
constexpr double kLeastTrendScore = 3;

std::vector<double> step_times(const Windows& windows) {
  std::vector<double> values;
  values.reserve(windows.size());
  for (const Stretch& window : windows) values.push_back(std::max(window.step_seconds(), 1e-9));
  return values;
}

// Step times divided by the time of the backward pass and the optimizer. That cancels changes in the
// machine's speed, which affect all phases alike. The result is empty if those phases have too few samples.
std::vector<double> relative_step_times(const Windows& windows) {
  constexpr double kLeastLearningSeconds = 0.05;
  std::vector<double> values;
  for (const Stretch& window : windows) {
    if (window.learning_seconds < kLeastLearningSeconds) return {};
    values.push_back(window.net_seconds / window.learning_seconds);
  }
  return values;
}

std::vector<double> logarithms(Values values) {
  std::vector<double> logs;
  logs.reserve(values.size());
  for (const double value : values) logs.push_back(std::log(value));
  return logs;
}

// The median of each value and its neighbours, so that one slow window moves nothing.
std::vector<double> smoothed(Values values) {
  std::vector<double> result(values.begin(), values.end());
  for (std::size_t index = 1; index + 1 < values.size(); ++index)
    result[index] = median(values.subspan(index - 1, 3));
  return result;
}

Stretch joined(const Windows& windows, std::size_t first, std::size_t end) {
  Stretch whole = windows[first];
  for (std::size_t index = first + 1; index < end; ++index) whole.extend(windows[index]);
  return whole;
}

double squared_error(Values values) { return variance(values) * static_cast<double>(values.size() - 1); }

struct Fit {
  std::size_t index = 0;
  double error = std::numeric_limits<double>::infinity();
};

// Fits two constant levels. It uses logarithms, so that the slow side does not outweigh the fast one.
Fit best_jump(Values values) {
  const std::vector<double> logs = logarithms(values);
  Fit best;
  for (std::size_t split = 1; split < logs.size(); ++split) {
    const double error =
        squared_error(Values(logs).first(split)) + squared_error(Values(logs).subspan(split));
    if (error < best.error) best = {.index = split, .error = error};
  }
  return best;
}

// Fits a constant level up to a knot, followed by a straight rise.
Fit best_ramp(const Windows& windows, Values values) {
  Fit best;
  for (std::size_t knot = 0; knot + kFewestOnEachSide <= values.size(); ++knot) {
    const double level = median(values.first(knot + 1));
    const auto run_of = [&](std::size_t index) {
      return std::max(0.0, windows[index].span.middle() - windows[knot].span.middle());
    };
    std::vector<double> slopes;
    for (std::size_t index = knot + 1; index < values.size(); ++index) {
      if (run_of(index) > 0) slopes.push_back((values[index] - level) / run_of(index));
    }
    const double slope = std::max(0.0, median(slopes));
    double error = 0;
    for (std::size_t index = 0; index < values.size(); ++index) {
      error += std::pow(std::log(values[index] / (level + (slope * run_of(index)))), 2);
    }
    if (error < best.error) best = {.index = knot, .error = error};
  }
  return best;
}

bool is_lasting_jump(const Windows& windows, Values values, std::size_t split) {
  if (split < kFewestOnEachSide || values.size() - split < kFewestOnEachSide) return false;
  if (std::min(joined(windows, 0, split).net_seconds, joined(windows, split, windows.size()).net_seconds) <
      kShortestSideSeconds) {
    return false;
  }
  const std::vector<double> logs = logarithms(values);
  const Values before = Values(logs).first(split);
  const Values after = Values(logs).subspan(split);
  const double error = std::sqrt((variance(before) / static_cast<double>(before.size())) +
                                 (variance(after) / static_cast<double>(after.size())));
  const double midway = (median(before) + median(after)) / 2;
  return mean(after) - mean(before) >= kLeastSeparation * error && quantile(before, 0.85) < midway &&
         quantile(after, 0.1) > midway && median(after.last(kFewestOnEachSide)) > midway;
}

// Finds the jump's exact interval: the minimum of the cumulative time, less a pace halfway between the two.
Slowdown jump_near(const std::vector<SteadyInterval>& intervals, const Windows& windows, std::size_t split) {
  const double midway =
      (joined(windows, 0, split).step_seconds() + joined(windows, split, windows.size()).step_seconds()) / 2;
  std::size_t first_slow = windows[split - 1].first;
  double balance = 0;
  double lowest = 0;
  for (std::size_t index = first_slow; index < windows[split + 1].first; ++index) {
    balance += intervals[index].net_seconds - (midway * intervals[index].interval.steps);
    if (balance < lowest) {
      lowest = balance;
      first_slow = index + 1;
    }
  }
  return {.onset = Onset::sudden,
          .first_slow = first_slow,
          .before = stretch_of(intervals, windows.front().first, first_slow),
          .after = stretch_of(intervals, first_slow, intervals.size())};
}

std::optional<Slowdown> as_ramp(const Windows& windows, Values values, std::size_t knot, double least_score) {
  const std::size_t count = values.size();
  const auto late = std::max<std::size_t>(1, (count - knot) / 5);
  const auto early = std::max<std::size_t>({1, knot, count / 6});
  const double rise = median(values.last(late)) - median(values.first(early));
  const Values rising = values.subspan(std::min(knot, count - std::min(count, kFewestTrendWindows + 1)));
  if (rise < (kLeastRatio - 1) * median(values.first(early)) || rising_trend_score(rising) < least_score) {
    return std::nullopt;
  }
  bool has_been_slow = false;
  for (const double value : smoothed(values)) {
    const double height = (value - median(values.first(early))) / rise;
    if (has_been_slow && height < 0.3) return std::nullopt;
    has_been_slow |= height > 0.7;
  }
  return Slowdown{.onset = Onset::gradual,
                  .first_slow = windows[knot].first,
                  .before = joined(windows, 0, early),
                  .after = joined(windows, count - late, count)};
}

// Drops the first windows for as long as the pace is still improving.
Windows after_warm_up(Windows windows) {
  const std::size_t most = windows.size() / 5;
  std::size_t skipped = 0;
  const std::vector<double> values = step_times(windows);
  while (skipped < most && values[skipped] > kLeastRatio * median(Values(values).subspan(skipped + 1, 3)))
    ++skipped;
  windows.erase(windows.begin(), windows.begin() + static_cast<std::ptrdiff_t>(skipped));
  return windows;
}

// One hiccup among the last steps, such as a collection of garbage, is no rise.
bool rests_on_one_interval(const std::vector<SteadyInterval>& intervals, const Slowdown& ramp) {
  constexpr double kSmallPart = 0.25;
  const SteadyInterval& slowest = *std::ranges::max_element(
      std::span(intervals).subspan(ramp.after.first), {},
      [](const SteadyInterval& each) { return each.net_seconds / each.interval.steps; });
  if (slowest.interval.steps > kSmallPart * ramp.after.steps) return false;
  const double others =
      (ramp.after.net_seconds - slowest.net_seconds) / (ramp.after.steps - slowest.interval.steps);
  return others < std::midpoint(ramp.before.step_seconds(), ramp.after.step_seconds());
}

struct Candidate {
  Slowdown slowdown;
  double unexplained = 1;  // the share of the variance that the fitted shape does not explain
};

std::optional<Candidate> slowdown_in(const std::vector<SteadyInterval>& intervals, const Windows& windows,
                                     Values values) {
  if (values.empty()) return std::nullopt;
  const std::vector<double> smooth = smoothed(values);
  const Fit jump = best_jump(smooth);
  const Fit ramp = best_ramp(windows, smooth);
  std::optional<Slowdown> found;
  if (ramp.error <= jump.error) {
    found = as_ramp(windows, values, ramp.index, kLeastTrendScore);
    if (found && rests_on_one_interval(intervals, *found)) return std::nullopt;
  } else if (is_lasting_jump(windows, values, jump.index)) {
    found = jump_near(intervals, windows, jump.index);
  }
  if (!found || !(found->ratio() >= kLeastRatio)) return std::nullopt;
  return Candidate{.slowdown = *found,
                   .unexplained = std::min(jump.error, ramp.error) / squared_error(logarithms(smooth))};
}

// Compares whole epochs, because each holds the same work however its batches are ordered.
std::optional<Slowdown> slowdown_over_epochs(const std::vector<SteadyInterval>& intervals) {
  Windows epochs;
  for (std::size_t first = 0, index = 1; index < intervals.size(); ++index) {
    const StepInterval& previous = intervals[index - 1].interval;
    const StepInterval& current = intervals[index].interval;
    if (current.pass == previous.pass && current.epoch == previous.epoch) continue;
    epochs.push_back(stretch_of(intervals, first, index));
    first = index;
  }
  // A trend needs at least four epochs. Very many epochs are already averaged by the ordinary windows.
  if (epochs.size() < 4 || epochs.size() > 200) return std::nullopt;
  constexpr double kFourInOrder = 2;
  constexpr double kLeastRatioOfFew = 1.5;
  const auto found = as_ramp(epochs, step_times(epochs), 0, kFourInOrder);
  return found && found->ratio() >= kLeastRatioOfFew ? found : std::nullopt;
}

}  // namespace

void Stretch::extend(const Stretch& next) {
  span.end = next.span.end;
  steps += next.steps;
  net_seconds += next.net_seconds;
  learning_seconds += next.learning_seconds;
}

Stretch stretch_of(const std::vector<SteadyInterval>& intervals, std::size_t first, std::size_t end) {
  Stretch stretch{.span = intervals[first].interval.span, .first = first};
  for (const auto& [interval, net_seconds, learning_seconds] :
       std::span(intervals).subspan(first, end - first)) {
    stretch.extend({.span = interval.span,
                    .steps = interval.steps,
                    .net_seconds = net_seconds,
                    .learning_seconds = learning_seconds});
  }
  return stretch;
}

Windows windows_of(const std::vector<SteadyInterval>& intervals, std::size_t count) {
  if (intervals.empty()) return {};
  const Stretch whole = stretch_of(intervals, 0, intervals.size());
  // A window ends by time or by steps, whichever comes first, so that fast and slow parts both get enough.
  const auto is_full = [&](const Stretch& window) {
    const double part = std::max(window.net_seconds / whole.net_seconds, window.steps / whole.steps);
    return window.net_seconds >= kShortestWindowSeconds && part * static_cast<double>(count) >= 1;
  };
  Windows windows;
  for (std::size_t index = 0; index < intervals.size(); ++index) {
    const Stretch next = stretch_of(intervals, index, index + 1);
    if (windows.empty() || is_full(windows.back())) {
      windows.push_back(next);
    } else {
      windows.back().extend(next);
    }
  }
  if (windows.size() > 1 && !is_full(windows.back())) {
    windows[windows.size() - 2].extend(windows.back());
    windows.pop_back();
  }
  return windows;
}

std::optional<Slowdown> find_slowdown(const std::vector<SteadyInterval>& intervals) {
  // Fine windows date a change well. Coarse ones average out work that comes only every so many steps.
  std::optional<Candidate> best;
  for (const std::size_t count : {60U, 20U, 10U}) {
    Windows windows = windows_of(intervals, count);
    if (windows.size() < kFewestTrendWindows) break;
    windows = after_warm_up(std::move(windows));
    // Fewer points are easier to fit, so a coarser view has to fit clearly better.
    if (best) best->unexplained /= 2;
    for (const auto& values : {step_times(windows), relative_step_times(windows)}) {
      const auto found = slowdown_in(intervals, windows, values);
      if (found && (!best || found->unexplained < best->unexplained)) best = found;
    }
  }
  return best ? best->slowdown : slowdown_over_epochs(intervals);
}

}  // namespace trainpace::inline measure
