#include "import/recording/step_counters.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "evidence/profile.hpp"

namespace trainpace::inline importing {
namespace {

std::vector<Span> passes_of(const std::vector<CounterPoint>& points) {
  std::vector<Span> passes;
  const CounterPoint* previous = nullptr;
  for (const CounterPoint& point : points) {
    // Where points were thinned out, the edges of the passes are no longer known.
    const bool continues =
        previous != nullptr && (point.pass == previous->pass || point.updates > previous->updates + 2);
    if (!continues) passes.push_back({.start = point.time});
    passes.back().end = point.time;
    previous = &point;
  }
  return passes;
}

// Returns the share of wall time in backward and optimizer, between the first and last such sample, or
// nothing for too few samples. It stops at the last counter point, as a hung rank may stay in backward.
std::optional<double> learning_density(const Profile& profile, const std::vector<Site>& sites, double end) {
  constexpr double kLeastSeconds = 0.1;
  std::optional<Span> span;
  double learning = 0;
  for (const Slice& slice : profile) {
    if (slice.span.start > end) break;
    for (const SiteTime& time : slice.times) {
      if (!is_learning(sites[time.site].phase)) continue;
      learning += time.seconds;
      span = Span{.start = span.value_or(slice.span).start, .end = slice.span.end};
    }
  }
  if (!span || learning < kLeastSeconds || span->seconds() <= 0) return std::nullopt;
  return learning / span->seconds();
}

// Whether it covers over a second of forward passes and no backward pass, as when features are cached.
bool only_runs_the_model(const StepCounter& counter, const Profile& profile, const std::vector<Site>& sites) {
  double forward = 0;
  double learning = 0;
  for (const Span& pass : counter.passes) {
    for_each_time(profile, pass, [&](std::uint32_t site, double seconds) {
      if (sites[site].phase == Phase::forward && !sites[site].guessed) forward += seconds;
      if (is_learning(sites[site].phase)) learning += seconds;
    });
  }
  return forward > 1 && learning == 0;
}

// Few samples catch a small model's backward pass, so finding none during a counter's passes proves little.
// The counter is ruled out only if training was seen repeatedly while the counter stood still.
bool learns_elsewhere(const StepCounter& counter, const Profile& profile, const std::vector<Site>& sites) {
  constexpr std::ptrdiff_t kFewestSlices = 5;
  // The first step comes before its line, and is often far slower than all the others.
  const bool looks_like_training = counter.role == CounterRole::training ||
                                   counter.role == CounterRole::epochs ||
                                   (counter.role == CounterRole::unknown && counter.has_losses());
  const double start = looks_like_training ? counter.points.front().time : 0;
  return std::ranges::count_if(profile, [&](const Slice& slice) {
           const auto pass = std::ranges::lower_bound(counter.passes, slice.span.start, {}, &Span::end);
           const bool is_outside = pass == counter.passes.end() || pass->start > slice.span.end;
           return is_outside && slice.span.start > start &&
                  std::ranges::any_of(
                      slice.times, [&](const SiteTime& time) { return is_learning(sites[time.site].phase); });
         }) >= kFewestSlices;
}

// torch.compile calls autograd as it traces the model. That looks like a backward pass, but it is no step.
void drop_traced_passes(StepCounter& cycle, const Profile& profile, const std::vector<Site>& sites) {
  std::vector<CounterPoint> kept;
  CounterPoint previous;
  std::int64_t dropped = 0;
  for (const CounterPoint& point : cycle.points) {
    bool learns = false;
    bool compiles = false;
    for_each_time(profile, {.start = previous.time, .end = point.time}, [&](std::uint32_t site, double) {
      learns |= sites[site].phase == Phase::backward;
      compiles |= sites[site].phase == Phase::compile;
    });
    if (compiles && !learns && point.advanced - previous.advanced <= 1) {
      dropped += point.advanced - previous.advanced;
    } else {
      kept.push_back(point);
      kept.back().advanced -= dropped;
      kept.back().value -= dropped;
    }
    previous = point;
  }
  cycle.points = std::move(kept);
}

bool may_count_steps(const StepCounter& counter) {
  if (!counter.is_printed() || counter.advanced() == 0) return false;
  // What the process did outweighs what the label says.
  return counter.learns.value_or(counter.role == CounterRole::training ||
                                 counter.role == CounterRole::epochs || counter.role == CounterRole::unknown);
}

double weight_of(const StepCounter& counter) {
  if (counter.learns.has_value()) return counter.learning_seconds;
  constexpr double kBonus = 10;
  return counter.active_seconds() *
         (counter.has_losses() || counter.role != CounterRole::unknown ? kBonus : 1);
}

// Picks the finest of the counters that cover the training. On a tie, one with a total wins.
const StepCounter* finest_console_counter(const std::vector<StepCounter>& counters) {
  std::vector<const StepCounter*> candidates;
  for (const StepCounter& counter : counters) {
    if (may_count_steps(counter)) candidates.push_back(&counter);
  }
  const auto keep_near_best = [&](double fraction, auto measure) {
    double best = 0;
    for (const StepCounter* counter : candidates) best = std::max(best, measure(*counter));
    std::erase_if(candidates,
                  [&](const StepCounter* counter) { return measure(*counter) < fraction * best; });
  };
  // An epoch counter covers the training by definition, and would crowd out an unnamed bar inside it.
  if (std::ranges::any_of(candidates, [](const StepCounter* counter) {
        return counter->role != CounterRole::epochs && counter->points.back().pass > 0;
      })) {
    std::erase_if(candidates, [](const StepCounter* counter) {
      return counter->role == CounterRole::epochs && counter->points.back().pass == 0;
    });
  }
  keep_near_best(0.3, weight_of);
  keep_near_best(
      0.1, [](const StepCounter& counter) { return static_cast<double>(counter.points.back().updates); });
  keep_near_best(0.8, [](const StepCounter& counter) { return static_cast<double>(counter.advanced()); });
  const auto best = std::ranges::max_element(candidates, {}, [](const StepCounter* counter) {
    return std::tuple(counter->points.back().total.has_value(), counter->points.back().updates);
  });
  return best == candidates.end() ? nullptr : *best;
}

// A counter whose total or name differs from epoch to epoch was recorded as several counters.
std::vector<StepCounter> with_epochs_joined(const std::vector<StepCounter>& counters) {
  std::vector<StepCounter> result;
  for (const StepCounter& counter : counters) {
    const auto earlier = std::ranges::find_if(result, [&](const StepCounter& other) {
      const bool is_renamed = counter.identity.kind == CounterKind::bar &&
                              other.identity.kind == CounterKind::bar && counter.role == other.role &&
                              counter.points.back().total == other.points.back().total;
      const bool is_same = std::tie(counter.identity.kind, counter.identity.label, counter.identity.depth) ==
                           std::tie(other.identity.kind, other.identity.label, other.identity.depth);
      return counter.is_printed() && counter.identity.process == other.identity.process &&
             (is_same || is_renamed) && counter.learns == true && other.learns == true &&
             std::ranges::none_of(counter.passes, [&](Span pass) {
               return std::ranges::any_of(other.passes,
                                          [&](Span taken) { return pass.overlap_seconds(taken) > 0; });
             });
    });
    if (earlier == result.end()) {
      result.push_back(counter);
      continue;
    }
    // Both become lists of changes, which can be merged by time and summed again.
    std::vector<CounterPoint> changes;
    for (const auto* points : {&std::as_const(earlier->points), &counter.points}) {
      CounterPoint previous{.pass = -1, .updates = -1};
      for (const CounterPoint& point : *points) {
        changes.push_back(point);
        changes.back().pass -= previous.pass;
        changes.back().advanced -= previous.advanced;
        changes.back().updates -= previous.updates;
        previous = point;
      }
    }
    std::ranges::stable_sort(changes, {}, &CounterPoint::time);
    CounterPoint sum{.pass = -1, .updates = -1};
    for (CounterPoint& point : changes) {
      point.pass += sum.pass;
      point.advanced += sum.advanced;
      point.updates += sum.updates;
      sum = point;
    }
    earlier->points = std::move(changes);
    earlier->passes.insert(earlier->passes.end(), counter.passes.begin(), counter.passes.end());
    earlier->learning_seconds += counter.learning_seconds;
  }
  return result;
}

const StepCounter* counter_of(const std::vector<StepCounter>& counters, CounterKind kind, Id process) {
  const auto found = std::ranges::find_if(counters, [&](const StepCounter& counter) {
    return counter.identity.kind == kind && counter.identity.process == process;
  });
  return found == counters.end() ? nullptr : &*found;
}

// Of a process's loops, the one in which most of the learning happens.
const StepCounter* loop_counter(const std::vector<StepCounter>& counters, Id process) {
  const StepCounter* best = nullptr;
  for (const StepCounter& counter : counters) {
    if (counter.identity.kind == CounterKind::loop_variable && counter.identity.process == process &&
        counter.advanced() > 0 && counter.learns != false && counter.role != CounterRole::validation &&
        (best == nullptr || counter.learning_seconds > best->learning_seconds))
      best = &counter;
  }
  return best;
}

// The hook stops counting if it turns itself off, while the backward passes go on.
bool covers_the_training(const StepCounter& inspected, const StepCounter* cycle) {
  if (cycle == nullptr) return true;
  const auto unseen =
      std::ranges::upper_bound(cycle->points, inspected.points.back().time, {}, &CounterPoint::time);
  if (unseen == cycle->points.begin() || unseen == cycle->points.end()) return true;
  const CounterPoint& last_seen = *std::prev(unseen);
  const double step_seconds =
      (inspected.points.back().time - cycle->points.front().time) / static_cast<double>(inspected.advanced());
  return cycle->points.back().time - last_seen.time < std::max(5.0, 10 * step_seconds);
}

}  // namespace

double StepCounter::active_seconds() const {
  double seconds = 0;
  for (const Span& pass : passes) seconds += pass.seconds();
  return seconds;
}

bool StepCounter::has_losses() const {
  return std::ranges::any_of(points, [](const CounterPoint& point) { return point.loss.has_value(); });
}

std::vector<StepCounter> step_counters_of(const Recording& recording, Id main_process,
                                          const Profile& main_profile, const std::vector<Site>& sites) {
  std::vector<StepCounter> counters(recording.counters.size());
  for (const CounterPoint& point : recording.points) counters[point.counter].points.push_back(point);
  for (std::size_t index = 0; index < counters.size(); ++index) {
    const Counter& identity = recording.counters[index];
    if (identity.kind == CounterKind::stack_cycle && identity.process == main_process)
      drop_traced_passes(counters[index], main_profile, sites);
  }
  std::erase_if(counters, [](const StepCounter& counter) { return counter.points.empty(); });

  const auto density =
      learning_density(main_profile, sites, recording.points.empty() ? 0 : recording.points.back().time);
  for (StepCounter& counter : counters) {
    counter.identity = recording.counters[counter.points.front().counter];
    counter.role = role_of_label(counter.identity.label);
    counter.passes = passes_of(counter.points);
    if (!density) {
      if (counter.role == CounterRole::unknown && only_runs_the_model(counter, main_profile, sites))
        counter.learns = false;
      continue;
    }
    for (const Span& pass : counter.passes) {
      counter.learning_seconds += phase_seconds(main_profile, sites, pass).sum_where(is_learning);
    }
    constexpr double kLeastRelativeDensity = 0.3;
    if (counter.learning_seconds > kLeastRelativeDensity * *density * counter.active_seconds()) {
      counter.learns = true;
    } else if (learns_elsewhere(counter, main_profile, sites) ||
               only_runs_the_model(counter, main_profile, sites)) {
      counter.learns = false;
    }
  }
  return with_epochs_joined(counters);
}

double count_at(const StepCounter& counter, double time) {
  return interpolated(counter.points, time, &CounterPoint::advanced);
}

// Steps too short to count give clear cycles (see LoopTracker) a quarter of the time at most. Above a half,
// the backward pass is longer than the widest gap between samples.
bool was_seen_clearly(const CounterPoint& cycle) {
  constexpr double kLeastClearShare = 0.55;
  return static_cast<double>(cycle.updates) >= kLeastClearShare * static_cast<double>(cycle.advanced);
}

const StepCounter* cycle_counter(const std::vector<StepCounter>& counters, Id process) {
  return counter_of(counters, CounterKind::stack_cycle, process);
}

const StepCounter* inspected_counter(const std::vector<StepCounter>& counters, Id process) {
  return counter_of(counters, CounterKind::inspected, process);
}

std::optional<ChosenCounter> choose_step_counter(const std::vector<StepCounter>& counters, Id main_process) {
  const StepCounter* console = finest_console_counter(counters);
  const bool counts_epochs =
      console != nullptr && console->role == CounterRole::epochs && console->points.back().pass == 0;
  const StepCounter* cycle = cycle_counter(counters, main_process);
  if (const StepCounter* own = inspected_counter(counters, main_process);
      own != nullptr && covers_the_training(*own, cycle) &&
      (console == nullptr || (counts_epochs && own->advanced() > 2 * (console->advanced() + 1))))
    return ChosenCounter{.counter = *own, .source = StepSource::inspected};
  if (const StepCounter* loop = loop_counter(counters, main_process);
      loop != nullptr &&
      (console == nullptr || (counts_epochs && loop->advanced() > 2 * (console->advanced() + 1))))
    return ChosenCounter{.counter = *loop, .source = StepSource::loop_variable};
  if (cycle != nullptr) {
    const auto cycles = static_cast<double>(cycle->advanced());
    const bool is_clear = was_seen_clearly(cycle->points.back());
    // Simple scripts also call their only loop "epoch", so check that an epoch holds several steps.
    const bool holds_many_steps = counts_epochs && cycles > 2 * static_cast<double>(console->advanced() + 1);
    if (console == nullptr || (holds_many_steps && (is_clear || console->advanced() < 3))) {
      return ChosenCounter{.counter = *cycle,
                           .source = is_clear ? StepSource::stack_cycle : StepSource::heartbeat};
    }
  }
  if (console == nullptr) return std::nullopt;
  return ChosenCounter{.counter = *console,
                       .source = counts_epochs ? StepSource::console_epochs : StepSource::console};
}

}  // namespace trainpace::inline importing
