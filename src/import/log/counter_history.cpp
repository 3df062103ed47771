#include "import/log/counter_history.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/spikes.hpp"
#include "import/log/thinning.hpp"

namespace trainpace::inline importing {
namespace {

constexpr std::size_t kMostSegments = 50;
constexpr std::size_t kMostPasses = 200;

std::optional<double> times(double factor, const std::optional<Figure>& figure) {
  return figure ? std::optional(factor * figure->value) : std::nullopt;
}

std::int64_t usual_increment(const Segment& segment) {
  if (segment.increments.empty()) return std::max<std::int64_t>(1, segment.first.value);
  return std::max<std::int64_t>(
      1, std::llround(segment.increments.back().steps / segment.increments.back().readings));
}

std::optional<double> rise_from(const std::optional<Figure>& from, const std::optional<Figure>& to) {
  return from && to ? std::optional(to->value - from->value) : std::nullopt;
}

bool clock_went_back(const CounterReading& now, const CounterReading& before) {
  // Allow for ultralytics' rounding, and for Rich's empty bar, which still shows the last epoch's time.
  return before.value > 0 && rise_from(before.elapsed, now.elapsed).value_or(0) < -1;
}

// A run may slow down by itself, but a sudden large speed-up after a steady start suggests another run.
bool is_far_faster(const CounterReading& now, const Segment& segment) {
  const CounterReading& before = segment.latest;
  const auto seconds = rise_from(before.elapsed, now.elapsed);
  if (segment.increments.size() < 2 || !seconds) return false;
  const double pace = *seconds / static_cast<double>(now.value - before.value);
  return std::ranges::all_of(segment.increments, [&](const Increment& increment) {
    return increment.by(Clock::elapsed) > pace * increment.steps / 0.6;
  });
}

bool loss_started_over(const CounterReading& now, const Segment& segment) {
  return now.loss && segment.first.loss && segment.latest.loss && *segment.latest.loss > 0 &&
         *now.loss > 1.5 * *segment.latest.loss && *now.loss > 0.85 * *segment.first.loss;
}

// Whether an earlier segment began at the same step as this one, and ended just before this reading.
bool follows_a_first_block(const CounterHistory& counter, const CounterReading& now) {
  const Segment& segment = counter.segments.back();
  return segment.follows_directly &&
         std::any_of(counter.segments.begin(), std::prev(counter.segments.end()),
                     [&](const Segment& earlier) {
                       const std::int64_t advance = now.value - earlier.latest.value;
                       return earlier.first.value == segment.first.value && advance > 0 &&
                              advance <= 2 * usual_increment(segment);
                     });
}

// Ranks whose output is buffered print the same steps in turn, a block at a time.
bool repeats_another_rank(const CounterHistory& counter, const CounterReading& now, const Segment& segment,
                          const Breaks& breaks) {
  const CounterReading& first = segment.first;
  const CounterReading& before = segment.latest;
  const bool is_behind = std::pair(now.epoch, now.value) < std::pair(before.epoch, before.value) &&
                         std::pair(now.epoch, now.value) >= std::pair(first.epoch, first.value);
  if (counter.kind != CounterKind::line || !is_behind || now.total != before.total ||
      std::max(breaks.start, breaks.prose) > before.position || !std::isfinite(now.loss.value_or(0)))
    return false;
  if (!now.time || !before.time || !first.time) {
    // A new run or epoch would go back to the start. A resume also goes back to mid-run, but only with
    // several ranks have the first steps already been printed more than once.
    const bool is_mid_run = now.value > first.value + usual_increment(segment) && segment.pass == 0;
    return is_mid_run && (counter.has_ranks || follows_a_first_block(counter, now));
  }
  // It is another rank's line if its timestamp matches the time at which this run was at that step.
  constexpr double kApartSeconds = 10;
  const double span = seconds_between(*first.time, *before.time);
  const double since = seconds_between(*first.time, *now.time);
  if (since < -kApartSeconds || since >= span) return false;
  return segment.pass > 0 || before.value == first.value ||
         std::abs(since - (span * static_cast<double>(now.value - first.value) /
                           static_cast<double>(before.value - first.value))) < kApartSeconds + (span / 4);
}

// Each rank's first block of output looked like a separate run, until a later block revealed the ranks.
void drop_first_blocks(std::deque<Segment>& segments) {
  while (segments.size() > 1) {
    const auto earlier = std::prev(segments.end(), 2);
    if (!segments.back().follows_directly || earlier->first.value != segments.back().first.value ||
        earlier->latest.total != segments.back().latest.total ||
        earlier->latest.value >= segments.back().latest.value)
      return;
    segments.back().follows_directly = earlier->follows_directly;
    segments.erase(earlier);
  }
}

Move after_step_back(const CounterHistory& counter, const CounterReading& now, const Segment& segment,
                     bool is_broken) {
  const CounterReading& before = segment.latest;
  const std::int64_t increment = usual_increment(segment);
  // A small step back is another rank that lags.
  const bool lags = before.value - now.value <= 2 * increment && now.value > before.value / 2;
  if (lags && !is_broken && !clock_went_back(now, before)) return Move::stale;
  if (counter.role == CounterRole::validation || counter.role == CounterRole::sampling) return Move::new_pass;
  // Lightning empties its bar before it names the next epoch.
  if (counter.kind == CounterKind::bar && now.value == 0 && before.value == before.total &&
      now.has_own_epoch && now.epoch == before.epoch && !is_broken)
    return Move::new_pass;
  if (is_broken || counter.counts_whole_run || counter.role == CounterRole::epochs ||
      (now.epoch && before.epoch) || loss_started_over(now, segment)) {
    return Move::new_run;
  }
  const bool reached_end = !before.total || before.value + (2 * increment) >= *before.total;
  const bool is_at_start = now.value <= segment.first.value + increment || counter.kind == CounterKind::bar;
  return reached_end && is_at_start ? Move::new_pass : Move::new_run;
}

Move at_same_value(const CounterHistory& counter, const CounterReading& now, const Segment& segment,
                   const Breaks& breaks) {
  const CounterReading& before = segment.latest;
  const bool is_new_epoch = now.epoch > before.epoch && before.epoch;
  if (counter.kind == CounterKind::line)
    return is_new_epoch && now.has_own_epoch && now.total ? Move::new_pass : Move::none;
  // A bar without a total ends at the same count in each epoch.
  if (!now.total && segment.first.value == now.value && now.position > before.position + 1 &&
      (segment.pass > 0 || clock_went_back(now, before)))
    return Move::new_pass;
  if (now.value != now.total) return Move::none;
  // Two short validations may take the same time, but the training has gone on between them.
  if (counter.role == CounterRole::validation && segment.first.value == now.value &&
      breaks.progress > before.position && now.seconds_per_step != before.seconds_per_step)
    return Move::new_pass;
  // Saved output often keeps only the last frame of each epoch's bar.
  const bool has_only_ends = segment.first.value == now.value && rise_from(before.elapsed, now.elapsed) != 0;
  const bool is_headed_again = has_only_ends && now.elapsed && now.epoch && now.epoch == before.epoch &&
                               !now.has_own_epoch && segment.readings == 1 &&
                               now.position == before.position + 2;
  if (is_headed_again) return Move::new_run;
  const bool is_unnumbered = !now.epoch && now.elapsed && (has_only_ends || clock_went_back(now, before));
  return (is_new_epoch && !counter.counts_whole_run) || is_unnumbered ? Move::new_pass : Move::none;
}

Move after_epoch_back(const CounterReading& now, const Segment& segment, const Breaks& breaks) {
  const CounterReading& before = segment.latest;
  const bool lags = *now.epoch + 1 == *before.epoch && now.value > before.value &&
                    before.value <= 2 * usual_increment(segment);
  return lags && breaks.prose <= before.position && breaks.start < before.position ? Move::stale
                                                                                   : Move::new_run;
}

Move after_step_forward(const CounterHistory& counter, const CounterReading& now, const Segment& segment,
                        bool is_new_epoch) {
  const CounterReading& before = segment.latest;
  const bool goes_straight_on =
      now.value - before.value <= 2 * usual_increment(segment) && !segment.increments.empty();
  // The threads of one run take turns at the same steps. Another one that leaps ahead is of another run.
  constexpr std::int64_t kLeap = 20;
  if (now.thread && before.thread && now.thread != before.thread && !segment.increments.empty() &&
      now.value - before.value > kLeap * usual_increment(segment))
    return Move::new_run;
  const bool is_epoch_bar = counter.kind == CounterKind::bar && now.has_own_epoch &&
                            !counter.counts_whole_run && !goes_straight_on &&
                            !segment.epoch_turned_within_pass;
  const bool restarts_each_epoch =
      segment.pass > 0 || (clock_went_back(now, before) && !segment.epoch_turned_within_pass) || is_epoch_bar;
  if (is_new_epoch && restarts_each_epoch) return Move::new_pass;
  // A line's elapsed time starts again when the run is resumed.
  const bool is_resumed =
      counter.kind == CounterKind::line && (goes_straight_on || now.value == before.value + 1);
  return clock_went_back(now, before) && !is_resumed ? Move::new_run : Move::forward;
}

Move move_of(const CounterHistory& counter, const CounterReading& now, const Segment& segment,
             const Breaks& breaks) {
  const CounterReading& before = segment.latest;
  const bool is_broken = breaks.prose > before.position;
  const bool has_epochs = now.epoch && before.epoch && counter.role != CounterRole::epochs;
  // A heading may be a setting, such as "epoch: 15", so it cannot end a run whose counter goes on.
  if (has_epochs && *now.epoch < *before.epoch && (now.has_own_epoch || now.value <= before.value))
    return after_epoch_back(now, segment, breaks);
  const bool is_new_epoch = has_epochs && *now.epoch > *before.epoch;
  if (now.total != before.total && now.total && before.total)
    return is_new_epoch ? Move::new_pass : Move::new_run;
  // A finished bar is drawn once more after the closing lines.
  const bool is_redrawn = now.value == before.value && (now.epoch || !before.total_epochs) &&
                          (now.value == now.total || now.seconds_per_step == before.seconds_per_step);
  if (breaks.start > before.position && !is_redrawn) return Move::new_run;
  if (breaks.finish > before.position && before.value == before.total && clock_went_back(now, before))
    return Move::new_run;
  if (now.value == before.value) return at_same_value(counter, now, segment, breaks);
  if (now.value < before.value)
    return is_new_epoch ? Move::new_pass : after_step_back(counter, now, segment, is_broken);
  return after_step_forward(counter, now, segment, is_new_epoch);
}

// A bar's clock restarts with each pass, so only the new pass's steps can be timed. Log lines span passes.
double steps_into_pass(const CounterHistory& counter, const CounterReading& now, const Segment& segment) {
  const CounterReading& before = segment.anchor;
  if (counter.kind == CounterKind::bar || now.elapsed) return static_cast<double>(now.value);
  if (!before.total) return static_cast<double>(std::max(now.value, usual_increment(segment)));
  const double skipped_epochs =
      now.epoch && before.epoch ? std::max(0.0, static_cast<double>(*now.epoch - *before.epoch - 1)) : 0;
  constexpr double kMostSteps = 1e12;
  return std::clamp(static_cast<double>(*before.total - before.value + now.value) +
                        (skipped_epochs * static_cast<double>(*before.total)),
                    1.0, kMostSteps);
}

// A line shows one step's time, which may be far from usual. Two running means give the time of all the steps
// between them, until their rounding hides it.
std::optional<double> seconds_by_running_mean(const CounterReading& now, const CounterReading& before) {
  const auto mean = now.step_time.value_or(Figure{}).average;
  const auto mean_before = before.step_time.value_or(Figure{}).average;
  if (!mean || !mean_before || now.value <= before.value + 1 || now.epoch != before.epoch)
    return std::nullopt;
  const auto count = static_cast<double>(now.value + 1);
  const auto count_before = static_cast<double>(before.value + 1);
  const double seconds = (*mean * count) - (*mean_before * count_before);
  const bool is_precise = 2 * now.step_time->resolution * count <= *mean * (count - count_before);
  return is_precise && seconds > 0 ? std::optional(seconds) : std::nullopt;
}

Increment increment_to(const CounterHistory& counter, const CounterReading& now, const Segment& segment,
                       Move move) {
  const CounterReading& before = segment.anchor;
  const bool is_new_pass = move == Move::new_pass;
  const double steps =
      is_new_pass ? steps_into_pass(counter, now, segment) : static_cast<double>(now.value - before.value);
  const auto since = [&](const std::optional<Figure>& to, const std::optional<Figure>& from) {
    const auto seconds = rise_from(from, to);
    const bool has_restarted = is_new_pass && (counter.kind == CounterKind::bar || seconds.value_or(0) < 0);
    return has_restarted ? times(1, to) : seconds;
  };
  const bool wall_tells = now.time && before.time && !(is_new_pass && counter.kind == CounterKind::bar);
  Increment increment{
      .position = now.position, .steps = steps, .value = now.value, .pass = segment.pass, .epoch = now.epoch};
  increment.remaining_seconds = now.remaining_seconds;
  increment.by(Clock::elapsed) = since(now.elapsed, before.elapsed);
  if (wall_tells) increment.by(Clock::wall) = seconds_between(*before.time, *now.time);
  // An epoch's first batch waits for the loader to start, so its time says nothing of the steps before it.
  const bool is_first_batch = is_new_pass && counter.kind == CounterKind::line && now.value <= 1 && steps > 1;
  if (!counter.counts_samples && now.seconds_per_step && !(is_first_batch && wall_tells)) {
    const double own = *now.seconds_per_step;
    const double others = is_first_batch ? std::min(own, before.seconds_per_step.value_or(own)) : own;
    increment.by(Clock::printed_rate) =
        seconds_by_running_mean(now, before).value_or(own + ((steps - 1) * others));
  }
  increment.by(Clock::bare_time_as_total) = since(now.bare_time, before.bare_time);
  increment.by(Clock::bare_time_as_interval) = times(1, now.bare_time);
  increment.by(Clock::bare_time_as_step) = times(steps, now.bare_time);
  if (now.total > now.value)
    increment.by(Clock::bare_time_as_countdown) =
        times(steps / static_cast<double>(*now.total - now.value), now.bare_time);
  if (now.samples_per_second) increment.by(Clock::per_sample) = steps / *now.samples_per_second;
  if (wall_tells) increment.possible_clock_jump = possible_clock_jump(*before.time, *now.time);
  increment.clock_went_back = increment.by(Clock::wall).value_or(0) < 0;
  for (auto& seconds : increment.seconds) {
    if (!(seconds >= 0)) seconds.reset();
  }
  return increment;
}

// Each merged increment stays a small part of the run's steps and time, so that stalls stay visible.
void thin_increments(Segment& segment) {
  constexpr double kPart = 8.0 / kMostItemsKept;
  const auto seconds_of = [](const Increment& increment) {
    const auto* told =
        std::ranges::find_if(increment.seconds, [](const auto& seconds) { return seconds.has_value(); });
    return told == increment.seconds.end() ? 0 : **told;
  };
  double seconds = 0;
  std::vector<double> paces;
  for (const Increment& increment : segment.increments) {
    seconds += seconds_of(increment);
    paces.push_back(seconds_of(increment) / increment.steps);
  }
  const std::vector<bool> are_spikes = spikes_in(paces, 2);
  thin(segment.increments, [&](Increment& into, const Increment& next) {
    const auto index = static_cast<std::size_t>(&next - segment.increments.data());
    if (are_spikes[index] || are_spikes[index - 1] || into.steps + next.steps > kPart * segment.steps ||
        seconds_of(into) + seconds_of(next) > kPart * seconds)
      return false;
    into.extend(next);
    return true;
  });
}

// Assumes that skipped lines came at the same step interval as those before them.
void count_skipped(Increment& increment, const Segment& segment) {
  const auto lines = static_cast<double>(increment.position - segment.anchor.position);
  increment.readings = std::max(
      1.0, std::min(lines, std::round(increment.steps / static_cast<double>(usual_increment(segment)))));
  if (auto& seconds = increment.by(Clock::bare_time_as_interval)) *seconds *= increment.readings;
}

// Whether the bare time has risen steadily, and now falls back to about one increment.
bool restarts_a_running_total(const CounterReading& now, const Segment& segment) {
  if (segment.increments.empty()) return false;
  const double rise = segment.increments.back().by(Clock::bare_time_as_total).value_or(0);
  const auto rise_before = segment.increments.size() > 1
                               ? std::prev(segment.increments.end(), 2)->by(Clock::bare_time_as_total)
                               : times(1, segment.first.bare_time);
  const auto& before = segment.anchor.bare_time;
  return rise > 0 && rise <= 2 * rise_before.value_or(rise) && before && before->value > 1.8 * rise &&
         now.bare_time && now.bare_time->value < std::min(4 * rise, 0.75 * before->value);
}

// Without a total, the steps after an epoch's last line are not known. If an epoch has only a few lines,
// those may be many, so the time across the turn is replaced by the pace before it.
void doubt_the_turn(Increment& turn, const CounterReading& now, const Segment& segment) {
  constexpr std::int64_t kFewLines = 3;
  if (now.total || segment.increments.empty() || usual_increment(segment) == 1 ||
      segment.anchor.value > kFewLines * usual_increment(segment))
    return;
  const Increment& before = segment.increments.back();
  for (const Clock clock : {Clock::wall, Clock::printed_rate}) {
    if (before.by(clock)) turn.by(clock) = *before.by(clock) * turn.steps / before.steps;
  }
}

void advance(const CounterHistory& counter, const CounterReading& now, Segment& segment, Move move,
             const Breaks& breaks) {
  if (move == Move::new_pass) ++segment.pass;
  const bool restarts_bare_time = restarts_a_running_total(now, segment);
  segment.epoch_turned_within_pass |=
      move == Move::forward && segment.anchor.epoch && now.epoch > segment.anchor.epoch;
  Increment increment = increment_to(counter, now, segment, move);
  if (move == Move::new_pass && counter.kind == CounterKind::line) doubt_the_turn(increment, now, segment);
  if (breaks.skipped > segment.anchor.position) count_skipped(increment, segment);
  if (increment.steps > 0) {
    segment.increments.push_back(increment);
    segment.steps += increment.steps;
    if (segment.increments.size() >= kMostItemsKept) thin_increments(segment);
  }
  if (rise_from(segment.anchor.bare_time, now.bare_time).value_or(0) < 0)
    ++(restarts_bare_time ? segment.restarts_of_bare_time : segment.falls_of_bare_time);
  if (now.bare_time) segment.latest_with_bare_time = now;
  segment.anchor = now;
  segment.readings += std::llround(increment.readings);
}

}  // namespace

void Increment::extend(const Increment& next) {
  for (std::size_t clock = 0; clock < kClockCount; ++clock) {
    auto& own = seconds.at(clock);
    const auto added = next.seconds.at(clock);
    if (!own && !added) continue;
    // If a clock has a value for only one of the two increments, the other is assumed to have the same pace.
    own = (own ? *own : *added * steps / next.steps) + (added ? *added : *own * next.steps / steps);
  }
  possible_clock_jump = std::max(possible_clock_jump, next.possible_clock_jump);
  clock_went_back |= next.clock_went_back;
  position = next.position;
  steps += next.steps;
  readings += next.readings;
  value = next.value;
  pass = next.pass;
  epoch = next.epoch;
  remaining_seconds = next.remaining_seconds;
}

void CounterHistory::note_direction(const CounterReading& reading) {
  const auto place = std::pair(reading.epoch, reading.value);
  if (!segments.empty() && place != previous) ++(place > previous ? rises : falls);
  previous = place;
}

bool CounterHistory::is_another_ranks(const CounterReading& reading, const Breaks& breaks) {
  if (segments.empty() || !repeats_another_rank(*this, reading, segments.back(), breaks)) return false;
  if (!reading.time && !std::exchange(has_ranks, true)) drop_first_blocks(segments);
  return true;
}

Move CounterHistory::add(const CounterReading& reading, const Breaks& breaks) {
  note_direction(reading);
  if (is_another_ranks(reading, breaks)) return Move::stale;
  Move move = segments.empty() ? Move::new_run : move_of(*this, reading, segments.back(), breaks);
  if (move == Move::stale) return move;
  const bool is_guess =
      move == Move::forward && breaks.prose > segments.back().latest.position &&
      (breaks.other_gpu > segments.back().latest.position || is_far_faster(reading, segments.back()));
  if (is_guess) move = Move::new_run;

  // Keras 2 prints no elapsed time until an epoch ends, so until then its bar is treated as being at 0.
  const bool is_timeless =
      kind == CounterKind::bar && !reading.elapsed && !reading.seconds_per_step && reading.remaining_seconds;
  CounterReading timed = reading;
  if (is_timeless) {
    timed.value = 0;
    timed.elapsed = Figure{.resolution = 1};
    if (move == Move::forward) move = Move::none;
  } else if (move == Move::none && reading.value > segments.back().anchor.value) {
    move = Move::forward;
  }

  if (move == Move::new_run) {
    segments.push_back({.first = timed,
                        .anchor = timed,
                        .follows_directly = breaks.progress > std::max(breaks.start, breaks.prose),
                        .began_by_guess = is_guess});
    if (segments.size() > kMostSegments) {
      segments.pop_front();
      ++dropped_segments;
    }
  } else if (move != Move::none) {
    advance(*this, timed, segments.back(), move, breaks);
  } else if (segments.back().anchor.value == 0) {
    segments.back().anchor.epoch = reading.epoch;
  }
  // A truncated redraw, or another line about the same step, must not erase a known rate.
  CounterReading& latest = segments.back().latest;
  const auto known_total = latest.total;
  if (reading.value != latest.value || move != Move::none || reading.seconds_per_step ||
      !latest.seconds_per_step)
    latest = reading;
  latest.position = reading.position;
  // Many lines mention the epoch, and only its heading has the total.
  if (role == CounterRole::epochs && !latest.total && known_total >= latest.value) latest.total = known_total;

  if (move == Move::new_run || move == Move::new_pass)
    passes.push_back({.first = reading.position, .started = reading.time});
  if (passes.size() > kMostPasses) passes.pop_front();
  passes.back().latest = latest;
  return move;
}

}  // namespace trainpace::inline importing
