#include "sample/counter_log.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "catalog/words.hpp"

namespace trainpace {
namespace {

constexpr double kClosestPointsSeconds = 0.05;
constexpr std::size_t kMostCounters = 2000;
constexpr double kAlways = std::numeric_limits<double>::infinity();

bool is_restart(const ProgressLine& line, const CounterPoint& latest) {
  // A small step back is a rank that lags behind another.
  if (line.value < latest.value && line.value <= latest.value / 2) return true;
  const bool new_epoch = line.epoch > latest.epoch && latest.epoch;
  return new_epoch &&
         (line.kind == CounterKind::line ? line.value <= latest.value : line.value < latest.value);
}

// The end of a pass is often not drawn, but it cannot hold much more than one stride.
std::int64_t steps_across_restart(const ProgressLine& line, const CounterPoint& latest, std::int64_t stride) {
  const std::int64_t unseen =
      latest.total ? std::clamp<std::int64_t>(*latest.total - latest.value, 0, stride) : 0;
  if (line.kind == CounterKind::bar) return unseen + line.value;
  return latest.total ? std::max<std::int64_t>(1, unseen + line.value) : stride;
}

// As opposed to epochs.
bool counts_steps(const CounterPoint& point, const std::string& label) {
  return point.updates > 1 && label != "epoch" &&
         (point.epoch || point.pass > 0 || role_of_label(label) != CounterRole::epochs);
}

}  // namespace

CounterLog::State* CounterLog::state_of(const Key& key, const Counter& counter) {
  if (const auto known = states_.find(key); known != states_.end()) return &known->second;
  if (states_.size() >= kMostCounters) return nullptr;
  State& state = states_[key];
  state.latest.counter = static_cast<Id>(recording_->counters.size());
  recording_->counters.push_back(counter);
  return &state;
}

// A label may hold the day of the week, a stage or a file's name. It is the same counter if it goes straight
// on.
CounterLog::State* CounterLog::continued_by(const ProgressLine& line, const std::string& label) {
  const CounterRole role = role_of_label(label);
  State* found = nullptr;
  for (auto& [key, state] : states_) {
    const Counter& counter = recording_->counters[state.latest.counter];
    const std::int64_t advance = line.value - state.latest.value;
    const bool is_under_way = state.latest.value > 0 && state.latest.value != state.latest.total;
    if (counter.kind != line.kind || state.latest.total != line.total || !is_under_way || advance < 0 ||
        advance > 2 * state.stride)
      continue;
    if (role_of_label(counter.label) == role && (found == nullptr || state.latest.time > found->latest.time))
      found = &state;
  }
  return found;
}

void CounterLog::add_progress(const ProgressLine& line, const std::string& label, int depth, double time,
                              std::optional<double> loss) {
  // Bars without a name are told apart by their row and their total, and lines by their total.
  const bool unnamed = label.empty();
  const Key key{line.kind, label, unnamed ? depth : 0, kNoId,
                unnamed || line.kind == CounterKind::line ? line.total.value_or(0) : 0};
  State* state = states_.contains(key) || unnamed ? nullptr : continued_by(line, label);
  if (state == nullptr) state = state_of(key, {.kind = line.kind, .label = label, .depth = depth});
  if (state == nullptr) return;
  CounterPoint& point = state->latest;
  // Its first reading may be a bar's 0, before it has skipped ahead, so the next one is no step either.
  if (state->may_rewind) {
    state->may_rewind = line.value == 0 && point.value != 0;
    store_if_due(*state, kAlways);
    if (line.epoch < point.epoch) point.epoch = line.epoch;
    point.value = line.value;
    return;
  }
  const bool restarted = !state->is_new && is_restart(line, point);
  if (!state->is_new && !restarted && line.value <= point.value) return;

  store_if_due(*state, restarted || point.updates <= 1 ? kAlways : time);
  if (restarted) {
    ++point.pass;
    point.advanced += steps_across_restart(line, point, state->stride);
  } else if (!state->is_new) {
    state->stride = line.value - point.value;
    point.advanced += state->stride;
  }
  if (!std::exchange(state->is_new, false)) ++point.updates;
  const double previous_time = std::exchange(point.time, time);
  point.value = line.value;
  point.total = line.total;
  point.epoch = line.epoch;
  point.total_epochs = line.total_epochs;
  point.printed_seconds_per_step = line.printed_seconds_per_step;
  point.loss = loss || depth > 0 ? loss : std::exchange(loose_loss_, std::nullopt);
  state->is_held = true;
  store_if_due(*state, time);

  ++changes_;
  if (point.updates <= 1) ++starts_;
  if (!console_follows_steps_ && last_cycle_time_ > previous_time)
    console_follows_steps_ = counts_steps(point, label);
}

void CounterLog::add_cycle(Id process, std::int64_t cycles, std::int64_t clear_cycles, double time) {
  State* state = state_of({CounterKind::stack_cycle, "", 0, process, 0},
                          {.kind = CounterKind::stack_cycle, .process = process});
  if (state == nullptr) return;
  store_if_due(*state, time);
  last_cycle_time_ = time;
  if (!console_follows_steps_) ++changes_;
  if (cycles == 1) ++starts_;
  state->latest.time = time;
  state->latest.value = state->latest.advanced = state->earlier_cycles + cycles;
  state->latest.updates = state->earlier_clear_cycles + clear_cycles;
  state->is_held = true;
  store_if_due(*state, time);
}

void CounterLog::note_restart(Id process) {
  const auto own = states_.find({CounterKind::stack_cycle, "", 0, process, 0});
  if (own == states_.end()) return;
  own->second.earlier_cycles = own->second.latest.advanced;
  own->second.earlier_clear_cycles = own->second.latest.updates;
  for (auto& [key, state] : states_) state.may_rewind = true;
}

void CounterLog::store_if_due(State& state, double now) {
  if (!state.is_held || now - state.stored_time < kClosestPointsSeconds) return;
  recording_->points.push_back(state.latest);
  state.stored_time = state.latest.time;
  state.is_held = false;
}

void CounterLog::settle(double now) {
  for (auto& [key, state] : states_) store_if_due(state, now);
}

void CounterLog::finish() {
  settle(kAlways);
  // The Trainer prints a loss after its step, and no step follows the last.
  auto& points = recording_->points;
  const auto last = std::ranges::find_if(points.rbegin(), points.rend(), [&](const CounterPoint& point) {
    return recording_->counters[point.counter].kind == CounterKind::bar;
  });
  if (!loose_loss_ || last == points.rend() || last->loss || last->value != last->total) return;
  CounterPoint again = *last;
  again.loss = std::exchange(loose_loss_, std::nullopt);
  points.push_back(again);
}

}  // namespace trainpace
