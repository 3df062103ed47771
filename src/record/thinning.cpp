#include "record/thinning.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/spikes.hpp"

namespace trainpace::inline record {
namespace {

constexpr std::size_t kStacksPerBucket = 100;
constexpr std::size_t kRowsBeforeThinning = 100'000;

struct Coarseness {
  double now = 0;
  double distance_to_width = 100;

  [[nodiscard]] double widest_allowed(Span span) const {
    return std::min(span.start, now - span.end) / distance_to_width;
  }
  [[nodiscard]] bool may_merge(Span span) const { return span.seconds() <= widest_allowed(span); }
};

using StackSeconds = std::map<std::tuple<Id, bool, int>, double>;

std::map<std::pair<Id, Id>, StackSeconds> seconds_by_thread(const std::vector<StackTime>& times) {
  std::map<std::pair<Id, Id>, StackSeconds> threads;
  // A thread's rows lie together, and the threads come in order, so the last place is a good hint.
  auto thread = threads.end();
  for (const StackTime& time : times) {
    const std::pair key(time.process, time.thread);
    if (thread == threads.end() || thread->first != key)
      thread = threads.try_emplace(thread == threads.end() ? thread : std::next(thread), key);
    thread->second[{time.stack, time.after_worker_start, time.pools}] += time.seconds;
  }
  return threads;
}

// Merges equal stacks. Rare ones are resampled: their time accumulates until it is worth one row. That keeps
// each thread's total exact and each phase's share unbiased.
void condense(std::vector<StackTime>& times) {
  const auto threads = seconds_by_thread(times);
  times.clear();
  for (const auto& [thread, stacks] : threads) {
    double total = 0;
    for (const auto& [stack, seconds] : stacks) total += seconds;
    const double least = stacks.size() > kStacksPerBucket ? total / kStacksPerBucket : 0;
    double owed = least / 2;
    const std::size_t first = times.size();
    for (const auto& [stack, seconds] : stacks) {
      double kept = seconds;
      if (seconds < least) {
        owed += seconds;
        if (owed < least) continue;
        owed -= least;
        kept = least;
      }
      times.push_back({.process = thread.first,
                       .thread = thread.second,
                       .stack = std::get<0>(stack),
                       .after_worker_start = std::get<1>(stack),
                       .seconds = kept,
                       .pools = std::get<2>(stack)});
    }
    if (times.size() > first) times.back().seconds += owed - (least / 2);
  }
  times.shrink_to_fit();
}

void thin_buckets(std::vector<StackBucket>& buckets, Coarseness grain) {
  std::vector<StackBucket> kept;
  bool has_merged = false;
  for (StackBucket& bucket : buckets) {
    if (!kept.empty() && grain.may_merge({.start = kept.back().span.start, .end = bucket.span.end})) {
      kept.back().span.end = bucket.span.end;
      kept.back().times.insert(kept.back().times.end(), bucket.times.begin(), bucket.times.end());
      has_merged = true;
      continue;
    }
    if (std::exchange(has_merged, false)) condense(kept.back().times);
    kept.push_back(std::move(bucket));
  }
  if (has_merged) condense(kept.back().times);
  buckets = std::move(kept);
}

// Marks the memory peaks and the samples on either side of them, which thinning has to keep.
template <typename Sample>
std::vector<bool> around_peaks(const std::vector<Sample>& samples, double (*memory_in)(const Sample&)) {
  std::vector<double> values;
  for (const Sample& sample : samples) values.push_back(memory_in(sample));
  constexpr double kLeastFactor = 1.15;
  const std::vector<bool> are_peaks = spikes_in(values, kLeastFactor);
  std::vector<bool> stay = are_peaks;
  for (std::size_t index = 1; index + 1 < samples.size(); ++index) {
    if (are_peaks[index]) stay[index - 1] = stay[index + 1] = true;
  }
  return stay;
}

double host_memory_in(const HostSample& sample) {
  return static_cast<double>(sample.machine.memory_total_bytes.value_or(0) -
                             sample.machine.memory_available_bytes.value_or(0));
}

double gpu_memory_in(const GpuSample& sample) {
  double sum = 0;
  for (const GpuReading& reading : sample.readings)
    sum += reading.memory_used_mib.value_or(0) + reading.shared_mib.value_or(0);
  return sum;
}

bool has_pss(const HostSample& sample) {
  return std::ranges::any_of(
      sample.processes, [](const ProcessSample& process) { return process.reading.pss_bytes.has_value(); });
}

void thin_host_samples(std::vector<HostSample>& samples, Coarseness grain) {
  std::vector<HostSample> kept;
  const std::vector<bool> stay = around_peaks(samples, host_memory_in);
  double last_pss_time = 0;
  for (std::size_t index = 0; index < samples.size(); ++index) {
    if (!kept.empty() && index + 1 < samples.size() && !stay[index]) {
      // Samples with PSS are rare, so their spacing is measured from the previous such sample.
      const double previous = has_pss(samples[index]) ? last_pss_time : kept.back().time;
      if (grain.may_merge({.start = previous, .end = samples[index + 1].time})) continue;
    }
    if (has_pss(samples[index])) last_pss_time = samples[index].time;
    kept.push_back(std::move(samples[index]));
  }
  samples = std::move(kept);
}

void thin_gpu_samples(std::vector<GpuSample>& samples, Coarseness grain) {
  std::vector<GpuSample> kept;
  const std::vector<bool> stay = around_peaks(samples, gpu_memory_in);
  for (std::size_t index = 0; index < samples.size(); ++index) {
    const bool is_inner = !kept.empty() && index + 1 < samples.size();
    if (!is_inner || stay[index] ||
        !grain.may_merge({.start = kept.back().time, .end = samples[index + 1].time}))
      kept.push_back(std::move(samples[index]));
  }
  samples = std::move(kept);
}

// A long gap may be a stall, so both its ends are kept unless it is small next to the bucket width.
bool is_notable_gap(const CounterPoint& from, const CounterPoint& to, Coarseness grain) {
  constexpr double kShortestSeconds = 15;
  constexpr double kWidthToGap = 10;
  const Span gap{.start = from.time, .end = to.time};
  return to.updates - from.updates <= 1 &&
         gap.seconds() >= std::max(kShortestSeconds, grain.widest_allowed(gap) / kWidthToGap);
}

// Returns the seconds per step of the interval that ends at each point.
std::vector<double> paces_of(const std::vector<CounterPoint>& series) {
  std::vector<double> paces(series.size());
  for (std::size_t index = 1; index < series.size(); ++index) {
    const std::int64_t steps = series[index].advanced - series[index - 1].advanced;
    if (steps > 0) paces[index] = (series[index].time - series[index - 1].time) / static_cast<double>(steps);
  }
  return paces;
}

void thin_points(std::vector<CounterPoint>& points, Coarseness grain) {
  std::map<Id, std::vector<CounterPoint>> counters;
  for (const CounterPoint& point : points) counters[point.counter].push_back(point);
  points.clear();
  for (const auto& [counter, series] : counters) {
    const std::vector<bool> ends_spike = spikes_in(paces_of(series), 2);
    for (std::size_t index = 0; index < series.size(); ++index) {
      const bool is_inner = index >= 2 && index + 1 < series.size();
      if (is_inner && !ends_spike[index] && !ends_spike[index + 1] &&
          grain.may_merge({.start = points.back().time, .end = series[index + 1].time}) &&
          !is_notable_gap(series[index - 1], series[index], grain) &&
          !is_notable_gap(series[index], series[index + 1], grain)) {
        continue;
      }
      points.push_back(series[index]);
    }
  }
  std::ranges::stable_sort(points, {}, &CounterPoint::time);
}

std::size_t row_count(const Recording& recording) {
  // Rows are weighted by size, with the smallest counting as 1.
  constexpr std::size_t kLargeRow = 5;
  std::size_t rows = kLargeRow * recording.points.size();
  for (const StackBucket& bucket : recording.buckets) rows += 1 + bucket.times.size();
  for (const HostSample& sample : recording.host_samples)
    rows += (kLargeRow * (1 + sample.processes.size())) + sample.storage_waits.size();
  for (const GpuSample& sample : recording.gpu_samples)
    rows += kLargeRow * (1 + sample.readings.size() + sample.clients.size());
  return rows;
}

void thin_samples(Recording& recording, Coarseness grain) {
  thin_buckets(recording.buckets, grain);
  thin_host_samples(recording.host_samples, grain);
  thin_gpu_samples(recording.gpu_samples, grain);
}

}  // namespace

void thin(Recording& recording) {
  const Coarseness grain{.now = recording.header.recorded_until};
  thin_samples(recording, grain);
  thin_points(recording.points, grain);
}

void coarsen(Recording& recording) {
  thin_samples(recording, {.now = recording.header.recorded_until, .distance_to_width = 4});
}

bool ThinningSchedule::thin_if_due(Recording& recording) {
  if (row_count(recording) < rows_after_last_ + std::max(kRowsBeforeThinning, rows_after_last_ / 4))
    return false;
  thin(recording);
  rows_after_last_ = row_count(recording);
  return true;
}

}  // namespace trainpace::inline record
