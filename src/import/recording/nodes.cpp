#include "import/recording/nodes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "base/statistics.hpp"
#include "import/recording/derive.hpp"
#include "record/thinning.hpp"

namespace trainpace::inline importing {
namespace {

using Group = std::vector<std::size_t>;

std::int64_t first_rank(const Run& run) { return run.main_process()->rank.value_or(0); }

bool prints_steps(const Run& run) {
  const StepSource source = run.progress.source;
  return !run.progress.intervals.empty() && source != StepSource::stack_cycle &&
         source != StepSource::heartbeat;
}

// Ranks end each step together, so a step that both nodes count aligns their clocks. Without one, the end of
// the first backward pass is used.
std::optional<double> offset_to(const Run& lead, const Run& node) {
  std::vector<double> offsets;
  const bool have_one_start = !lead.attachment && !node.attachment;
  if (prints_steps(lead) && prints_steps(node) && lead.progress.source == node.progress.source) {
    const auto key = [&](const StepInterval& each) {
      return std::pair(have_one_start ? each.pass : each.epoch.value_or(0), each.step);
    };
    std::map<std::pair<std::int64_t, std::int64_t>, double> times;
    for (const StepInterval& interval : lead.progress.intervals) times[key(interval)] = interval.span.end;
    for (const StepInterval& interval : node.progress.intervals) {
      if (const auto same = times.find(key(interval)); same != times.end())
        offsets.push_back(same->second - interval.span.end);
    }
  }
  if (!offsets.empty()) return median(offsets);
  const auto& first = lead.distribution.first_backward_time;
  const auto& own = node.distribution.first_backward_time;
  return first && own ? std::optional(*first - *own) : std::nullopt;
}

// `by_rank` has each node's recordings in the order in which that node made them.
std::vector<Group> executions_of(const std::map<std::int64_t, Group>& by_rank, const std::vector<Run>& runs) {
  const Group& most =
      std::ranges::max_element(by_rank, {}, [](const auto& entry) { return entry.second.size(); })->second;
  std::vector<Group> executions(most.size());
  const auto start = [&](std::size_t index) { return runs[index].started_unix_seconds.value_or(0); };
  for (const auto& [rank, own] : by_rank) {
    std::size_t earliest = 0;
    for (std::size_t index = 0; index < own.size(); ++index) {
      std::size_t best = earliest;
      for (std::size_t place = earliest; place + own.size() - index <= most.size(); ++place) {
        if (std::abs(start(most[place]) - start(own[index])) <
            std::abs(start(most[best]) - start(own[index])))
          best = place;
      }
      executions[best].push_back(own[index]);
      earliest = best + 1;
    }
  }
  return executions;
}

double trained_seconds(const Run& run) {
  return run.seconds -
         run.distribution.first_backward_time.value_or(run.progress.first_step_time.value_or(0));
}

// The lead node gives the pace and the loss. It is the one that prints them, unless it saw little of the job.
Run join(const Group& group, std::vector<Run>& runs) {
  double longest = 0;
  for (const std::size_t index : group) longest = std::max(longest, trained_seconds(runs[index]));
  const std::size_t chosen = std::ranges::max(group, {}, [&](std::size_t index) {
    const Run& run = runs[index];
    return std::tuple(trained_seconds(run) >= longest / 4, prints_steps(run), -first_rank(run));
  });
  Run lead = std::move(runs[chosen]);
  for (const std::size_t index : group) {
    if (index == chosen) continue;
    const std::optional<double> offset = offset_to(lead, runs[index]);
    lead.distribution.other_nodes.push_back(
        {.run = std::make_shared<const Run>(std::move(runs[index])), .offset_seconds = offset});
  }
  return lead;
}

}  // namespace

std::size_t RunGatherer::room_for_whole_nodes() const {
  constexpr std::size_t kPartsKeptWhole = 4;
  return kPartsKeptWhole - std::min(parts_, kPartsKeptWhole);
}

std::vector<Run> RunGatherer::runs_of(Recording recording, bool coarsens_further_nodes) {
  const auto has_rank = [](const ProcessSlot& slot) { return slot.rank.has_value(); };
  if (coarsens_further_nodes && std::ranges::any_of(recording.processes, has_rank) &&
      std::ranges::count(recording.processes, 0, &ProcessSlot::rank) == 0)
    coarsen(recording);
  return derive_evidence(recording).runs;
}

void RunGatherer::add(std::vector<Run> runs) {
  parts_ += runs.back().is_part_of_a_job() ? 1 : 0;
  std::ranges::move(runs, std::back_inserter(runs_));
}

std::vector<Run> RunGatherer::joined() && {
  std::map<std::pair<std::string, std::int64_t>, std::map<std::int64_t, Group>> jobs;
  std::vector<Group> groups;
  for (std::size_t index = 0; index < runs_.size(); ++index) {
    const Run& run = runs_[index];
    if (!run.is_part_of_a_job()) {
      groups.push_back({index});
      continue;
    }
    Group& own = jobs[{run.distribution.job, run.distribution.world_size}][first_rank(run)];
    const auto start = [&](std::size_t other) { return runs_[other].started_unix_seconds; };
    const auto place = std::ranges::lower_bound(own, start(index), {}, start);
    // A copy, or a file that was named twice, is the same recording.
    if (place == own.end() || start(*place) != start(index)) own.insert(place, index);
  }
  for (const auto& [job, by_rank] : jobs)
    std::ranges::move(executions_of(by_rank, runs_), std::back_inserter(groups));
  std::ranges::sort(groups, {}, [](const Group& group) { return std::ranges::min(group); });
  std::vector<Run> runs;
  runs.reserve(groups.size());
  for (const Group& group : groups) runs.push_back(join(group, runs_));
  return runs;
}

}  // namespace trainpace::inline importing
