#include "import/recording/processes.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "import/recording/classify.hpp"
#include "import/recording/native_pools.hpp"

namespace trainpace::inline importing {
namespace {

struct StackMeaning {
  std::uint32_t site = 0;
  bool in_worker = false;
  bool in_launcher = false;
  bool communicates = false;
};

class StackMeanings {
 public:
  StackMeanings(const Recording& recording, SiteTable& sites)
      : code_(recording), pools_(recording), sites_(&sites) {}

  const StackMeaning& of(const StackTime& time) {
    const auto [entry, is_new] = known_.try_emplace({time.stack, time.after_worker_start, time.pools});
    if (!is_new) return entry->second;
    const Stack stack = code_.stack(time.stack);
    Site site = classify(stack, code_);
    if (!code_.trains_with_pytorch()) pools_.correct(time, site);
    if (time.after_worker_start &&
        (site.activity == DataActivity::waiting || site.activity == DataActivity::receiving)) {
      site.activity = DataActivity::first_wait;
    }
    const auto any_has = [&](FrameRole role) {
      return std::ranges::any_of(stack, [&](const FrameFacts* facts) { return facts->has_role(role); });
    };
    return entry->second = {.site = sites_->intern(site),
                            .in_worker = any_has(FrameRole::loader_worker),
                            .in_launcher = any_has(FrameRole::launcher),
                            .communicates = any_has(FrameRole::communicates) || any_has(FrameRole::shards)};
  }

 private:
  CodeMap code_;
  NativePools pools_;
  SiteTable* sites_;
  std::map<std::tuple<Id, bool, int>, StackMeaning> known_;
};

// What a process was seen doing, for choosing the trainer.
struct ProcessActivity {
  std::map<Id, double> learning_seconds;  // by thread
  double unblocked_seconds = 0;
  bool is_worker = false;
  bool is_launcher = false;
  bool communicates = false;

  [[nodiscard]] double learning() const {
    double sum = 0;
    for (const auto& [thread, seconds] : learning_seconds) sum += seconds;
    return sum;
  }

  [[nodiscard]] Id training_thread() const {
    const auto most =
        std::ranges::max_element(learning_seconds, {}, [](const auto& entry) { return entry.second; });
    return most == learning_seconds.end() ? 0 : most->first;
  }
};

std::vector<ProcessActivity> activities_of(const Recording& recording, StackMeanings& meanings,
                                           const SiteTable& sites) {
  std::vector<ProcessActivity> activities(recording.processes.size());
  for (const StackBucket& bucket : recording.buckets) {
    for (const StackTime& time : bucket.times) {
      const StackMeaning& meaning = meanings.of(time);
      const Site& site = sites.sites()[meaning.site];
      ProcessActivity& process = activities[time.process];
      process.is_worker |= meaning.in_worker;
      process.is_launcher |= meaning.in_launcher;
      process.communicates |= meaning.communicates;
      if (is_learning(site.phase)) process.learning_seconds[time.thread] += time.seconds;
      if (time.thread == 0 && (!site.is_blocked || site.phase == Phase::data))
        process.unblocked_seconds += time.seconds;
    }
  }
  return activities;
}

bool is_python(const ProcessSlot& slot) {
  return !slot.python_version.empty() || !slot.stack_problem.empty();
}

// Sorts the likeliest trainer first. Behaviour decides, not depth in the tree, because launchers are Python
// processes too.
std::vector<Id> by_fitness(const Recording& recording, const std::vector<ProcessActivity>& activities,
                           const std::vector<Process>& processes) {
  double most_learning = 0;
  for (const ProcessActivity& process : activities)
    most_learning = std::max(most_learning, process.learning());
  const auto fitness = [&](Id id) {
    const ProcessSlot& slot = recording.processes[id];
    const bool learns = most_learning > 0 && activities[id].learning() >= most_learning / 4;

    // Without any sign of learning, a fork of the same command is taken for a helper.
    const bool is_fork = slot.parent != kNoId && recording.processes[slot.parent].command == slot.command;
    const std::vector<TimedReading>& readings = processes[id].readings;
    // For a launcher that predates the job, only the CPU time since the job began counts.
    const double cpu_seconds = readings.empty()
                                   ? 0
                                   : readings.back().reading.cpu_seconds -
                                         (slot.predates_job() ? readings.front().reading.cpu_seconds : 0);
    return std::tuple(learns, learns ? -slot.rank.value_or(0) : 0, !activities[id].is_worker,
                      !activities[id].is_launcher, is_python(slot), learns || !is_fork,
                      (slot.predates_job() ? 0 : activities[id].unblocked_seconds) + cpu_seconds);
  };
  std::vector<Id> ids(processes.size());
  std::iota(ids.begin(), ids.end(), 0);
  std::ranges::stable_sort(ids, std::greater(), fitness);
  return ids;
}

void assign_roles(const Recording& recording, const std::vector<ProcessActivity>& activities,
                  DerivedProcesses& derived) {
  std::vector<Process>& processes = derived.processes;
  const std::vector<Id> ids = by_fitness(recording, activities, processes);
  if (ids.empty()) return;
  std::vector<RankCandidate> candidates;
  for (const Id id : ids) {
    if (activities[id].is_launcher) processes[id].role = ProcessRole::launcher;
    if (activities[id].is_worker) processes[id].role = ProcessRole::loader_worker;
    if (id == ids.front() || (processes[id].role == ProcessRole::other && is_python(recording.processes[id])))
      candidates.push_back(
          {.slot = id, .learns = activities[id].learning() > 0, .communicates = activities[id].communicates});
  }
  derived.numbering = number_ranks(recording, candidates);
  const auto& ranks = derived.numbering.ranks;
  derived.main = ranks.empty() ? ids.front() : std::ranges::min_element(ranks, {}, [](const auto& entry) {
                                                 return entry.second;
                                               })->first;
  for (Id id = recording.processes[derived.main].parent; id != kNoId; id = recording.processes[id].parent)
    processes[id].role = ProcessRole::launcher;
  // Parents come before their children.
  for (Id id = 0; id < processes.size(); ++id) {
    const Id parent = recording.processes[id].parent;
    if (parent != kNoId) processes[id].rank = processes[parent].rank;
    if (ranks.contains(id)) processes[id].rank = ranks.at(id);
    if (ranks.contains(id) || id == derived.main) processes[id].role = ProcessRole::trainer;
  }
}

void add_time(Profile& profile, Span span, SiteTime time) {
  if (profile.empty() || profile.back().span != span) profile.push_back({.span = span});
  profile.back().times.push_back(time);
}

// On a GPU, autograd runs the backward pass in a thread of its own, while the training thread waits.
// Compiling and recomputing in that thread are therefore a part of the training thread's backward time.
void add_work_of_autograd(Process& process, SiteTable& sites) {
  for (const Slice& helped : process.helper_profile) {
    const auto slice = std::ranges::lower_bound(process.profile, helped.span.start, {},
                                                [](const Slice& each) { return each.span.start; });
    if (slice == process.profile.end() || slice->span != helped.span) continue;
    for (const SiteTime& work : helped.times) {
      const bool compiles = sites.sites()[work.site].phase == Phase::compile;
      if (!compiles && !sites.sites()[work.site].has(Trait::recomputing)) continue;
      SiteTime& waiting = *std::ranges::max_element(slice->times, {}, [&](const SiteTime& time) {
        const Site& site = sites.sites()[time.site];
        return site.phase == Phase::backward && !site.has(Trait::recomputing) ? time.seconds : -1;
      });
      Site site = sites.sites()[waiting.site];
      if (site.phase != Phase::backward || site.has(Trait::recomputing)) break;
      if (compiles) site.phase = Phase::compile;
      if (!compiles) site.traits = {Trait::checkpointed, Trait::recomputing};
      const double seconds = std::min(work.seconds, waiting.seconds);
      waiting.seconds -= seconds;
      slice->times.push_back({.site = sites.intern(site), .seconds = seconds});
    }
  }
}

}  // namespace

std::uint32_t SiteTable::intern(const Site& site) {
  const auto [entry, is_new] = ids_.try_emplace(site, static_cast<std::uint32_t>(sites_.size()));
  if (is_new) sites_.push_back(site);
  return entry->second;
}

DerivedProcesses derive_processes(const Recording& recording, SiteTable& sites) {
  std::vector<Process> processes;
  processes.reserve(recording.processes.size());
  for (const ProcessSlot& slot : recording.processes) {
    processes.push_back({.name = slot.name, .program = slot.program, .pid = slot.pid, .starts = slot.starts});
  }
  std::vector<std::size_t> readings(processes.size());
  for (const HostSample& sample : recording.host_samples) {
    for (const ProcessSample& each : sample.processes) ++readings[each.process];
  }
  for (Id id = 0; id < processes.size(); ++id) processes[id].readings.reserve(readings[id]);
  for (const HostSample& sample : recording.host_samples) {
    for (const ProcessSample& each : sample.processes) {
      processes[each.process].readings.push_back({.time = sample.time, .reading = each.reading});
    }
  }

  StackMeanings meanings(recording, sites);
  const std::vector<ProcessActivity> activities = activities_of(recording, meanings, sites);
  for (const StackBucket& bucket : recording.buckets) {
    for (const StackTime& time : bucket.times) {
      Process& process = processes[time.process];
      add_time(time.thread == activities[time.process].training_thread() ? process.profile
                                                                         : process.helper_profile,
               bucket.span, {.site = meanings.of(time).site, .seconds = time.seconds});
    }
  }

  for (Process& process : processes) add_work_of_autograd(process, sites);
  DerivedProcesses derived{.processes = std::move(processes)};
  assign_roles(recording, activities, derived);
  return derived;
}

}  // namespace trainpace::inline importing
