#include "capture/host/host_source.hpp"

#include <algorithm>
#include <cmath>

#include "base/units.hpp"

namespace trainpace::inline capture {
namespace {

// Reading PSS takes about 11 ms a GiB. This spacing keeps it under 0.5% of a core.
constexpr double kSecondsBetweenPssPerGibibyte = 2.5;
constexpr double kLeastSecondsBetweenPss = 2;
// While memory use is steady, the spacing grows by this factor.
constexpr double kQuietFactor = 10;
// Memory use on a shared machine is never steady, so the spacing also grows with the run's age.
constexpr double kAgeToSpacing = 30;
constexpr double kNotableChange = 0.03;
constexpr double kBusyCores = 0.03;

bool is_short_of_memory(const MachineReading& machine) {
  constexpr std::int64_t kPartLeft = 6;
  return machine.memory_available_bytes &&
         *machine.memory_available_bytes * kPartLeft < machine.memory_total_bytes;
}

}  // namespace

HostSource::HostSource(Recording& recording, const ProcessTable& table, Pid first)
    : recording_(&recording),
      table_(&table),
      busiest_(first),
      confinement_(table.confinement(first).value_or(ResourceLimits{})),
      threads_(table),
      neighbours_(table) {}

HostSource::Activity HostSource::activity_in(const HostSample& sample) const {
  Activity activity;
  if (recording_->host_samples.empty() || sample.time <= recording_->host_samples.back().time)
    return activity;
  const HostSample& previous = recording_->host_samples.back();
  const double seconds = sample.time - previous.time;
  for (const auto& [slot, reading] : sample.processes) {
    const auto earlier = std::ranges::find(previous.processes, reading.pid,
                                           [](const ProcessSample& each) { return each.reading.pid; });
    const ProcessReading before = earlier == previous.processes.end() ? ProcessReading{} : earlier->reading;
    const double cores = (reading.cpu_seconds - before.cpu_seconds) / seconds;
    activity.own_cores += cores;
    activity.longest_wait =
        std::max(activity.longest_wait,
                 (reading.cpu_wait_seconds.value_or(0) - before.cpu_wait_seconds.value_or(0)) / seconds);
    if (cores >= kBusyCores) activity.busy.emplace(cores, reading.pid);
  }
  return activity;
}

// A launcher such as srun or taskset may give the training tighter limits than ours.
void HostSource::follow_confinement(const Activity& activity) {
  constexpr int kMostAsked = 16;
  std::optional<ResourceLimits> found;
  int asked = 0;
  for (const auto& [cores, pid] : activity.busy) {
    if (++asked > kMostAsked) break;
    auto own = table_->confinement(pid);
    if (own && found) found->cores.merge(own->cores);
    if (own && !found) {
      found = std::move(own);
      busiest_ = pid;
    }
  }
  if (!found || found == confinement_) return;
  const MachineReading before = table_->machine_reading(confinement_);
  confinement_ = std::move(*found);
  const MachineReading after = table_->machine_reading(confinement_);
  busy_offset_ += before.cpu_busy_seconds.value_or(0) - after.cpu_busy_seconds.value_or(0);
  stolen_offset_ += before.cpu_stolen_seconds.value_or(0) - after.cpu_stolen_seconds.value_or(0);
}

// A short-lived subprocess, such as ffmpeg for each sample, starts and ends between two readings. Its CPU
// time is added to its parent's.
void HostSource::add_unseen_children(HostSample& sample) {
  for (auto gone = families_.begin(); gone != families_.end();) {
    if (std::ranges::count(sample.processes, gone->first,
                           [](const ProcessSample& each) { return each.reading.pid; }) > 0) {
      ++gone;
      continue;
    }
    if (const auto parent = families_.find(gone->second.parent); parent != families_.end())
      parent->second.counted_seconds += gone->second.whole_seconds;
    gone = families_.erase(gone);
  }
  for (auto& [slot, reading] : sample.processes) {
    Family& family = families_[reading.pid];
    if (const auto identity = table_->identity(reading.pid)) {
      family.parent = identity->parent;
      family.whole_seconds = reading.cpu_seconds + identity->reaped_cpu_seconds;
      family.unseen_seconds =
          std::max(family.unseen_seconds, identity->reaped_cpu_seconds - family.counted_seconds);
    }
    reading.cpu_seconds += family.unseen_seconds;
  }
}

// Reads PSS for all processes at once, since their shares of pages add up only at a single instant.
void HostSource::add_memory_shares(HostSample& sample) {
  MemoryInUse now{.machine = static_cast<double>(sample.machine.memory_total_bytes.value_or(0) -
                                                 sample.machine.memory_available_bytes.value_or(0)),
                  .time = sample.time};
  double largest = 0;
  for (const auto& [slot, reading] : sample.processes) {
    now.resident += static_cast<double>(reading.resident_bytes.value_or(0));
    largest = std::max(largest, static_cast<double>(reading.resident_bytes.value_or(0)));
  }
  if (const auto& last = at_last_pss_) {
    const double notable = kNotableChange * now.resident;
    const bool has_grown_or_shrunk = std::abs(now.resident - last->resident) > notable;
    // A process that has nobody to share pages with keeps its PSS as long as it keeps its RSS.
    if (now.resident - largest < notable && !has_grown_or_shrunk) return;
    // Copy-on-write in workers does not change RSS, and shows only in the machine's figure.
    const bool has_moved = has_grown_or_shrunk || std::abs(now.machine - last->machine) > notable;
    const double spacing =
        std::max(kLeastSecondsBetweenPss, kSecondsBetweenPssPerGibibyte * last->resident / kMebibyte / 1024);
    const double longest = kQuietFactor * spacing;
    if (now.time <
        last->time + (has_moved ? std::clamp(now.time / kAgeToSpacing, spacing, longest) : longest))
      return;
  }
  at_last_pss_ = now;
  for (auto& [slot, reading] : sample.processes) {
    if (const auto memory = table_->proportional_memory(reading.pid)) {
      reading.pss_bytes = memory->bytes;
      reading.pss_shared_bytes = memory->shared_bytes;
    }
  }
}

void HostSource::look_for_open_gpus(const ProcessTree& tree, double now) {
  for (const auto& [pid, process] : tree.live()) {
    ProcessSlot& slot = recording_->processes[process.slot];
    if (slot.has_gpu_open == true || now < next_gpu_look_[process.slot]) continue;
    constexpr double kLongestSeconds = 30;
    next_gpu_look_[process.slot] = now + std::min((now - process.first_seen) / 5, kLongestSeconds);
    // An exiting process has closed its files, but has also lost its root folder, so it gives no answer.
    if (const auto is_open = table_->has_gpu_open(pid)) slot.has_gpu_open = is_open;
    if (slot.has_gpu_open == false) slot.gpu_closed_until = now;
  }
}

void HostSource::sample(const ProcessTree& tree, double now, double unix_time) {
  HostSample sample{.time = now, .unix_seconds = unix_time};
  for (const auto& [pid, process] : tree.live()) {
    const auto reading = table_->reading(pid);
    if (reading && reading->state != ProcessState::ended)
      sample.processes.push_back({.process = process.slot, .reading = *reading});
  }
  add_unseen_children(sample);
  const Activity activity = activity_in(sample);
  if (now >= next_confinement_time_) {
    constexpr double kLongestSeconds = 10;
    next_confinement_time_ = now + std::min(now / 10, kLongestSeconds);
    follow_confinement(activity);
  }
  MachineReading& machine = sample.machine = table_->machine_reading(confinement_);
  table_->add_shared_memory_folder(busiest_, machine);
  if (machine.cpu_busy_seconds) *machine.cpu_busy_seconds += busy_offset_;
  if (machine.cpu_stolen_seconds) *machine.cpu_stolen_seconds += stolen_offset_;
  add_memory_shares(sample);
  look_for_open_gpus(tree, now);

  // Scanning every thread or every process is worth its cost only while cores or memory run short.
  const HostSample& previous = recording_->host_samples.empty() ? sample : recording_->host_samples.back();
  const double busy_cores =
      (machine.cpu_busy_seconds.value_or(0) - previous.machine.cpu_busy_seconds.value_or(0)) /
      std::max(now - previous.time, 1e-3);
  const bool is_short_of_cores = activity.longest_wait > 0.05 ||
                                 busy_cores > 0.8 * machine.allowed_cores.value_or(1) ||
                                 machine.throttled_seconds > previous.machine.throttled_seconds;
  threads_.add_waits(sample, is_short_of_cores);
  constexpr double kNotableCores = 0.3;
  if (is_short_of_memory(machine) || (is_short_of_cores && busy_cores - activity.own_cores > kNotableCores))
    sample.neighbours = neighbours_.look(tree, confinement_, now);
  recording_->host_samples.push_back(std::move(sample));
}

}  // namespace trainpace::inline capture
