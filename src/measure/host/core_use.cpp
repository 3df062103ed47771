#include "measure/host/core_use.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/statistics.hpp"
#include "measure/host/usage.hpp"

namespace trainpace::inline measure {
namespace {

double seconds_within(const StorageTime& wait, Span span) {
  return interpolated(wait.seconds_so_far, span.end, &TimedValue::value) -
         interpolated(wait.seconds_so_far, span.start, &TimedValue::value);
}

// What a second of a worker's waiting costs the training.
double weight_of_workers(const Analysis& analysis) {
  const Run& run = *analysis.run;
  const std::vector<Span> spans = analysis.focus_parts();
  SiteWeights own;
  add_weights(own, run.main_process()->profile, spans);
  const double waited = total_of(only(own, run, waits_for_data));
  const double loading = total_of(only(worker_weights(analysis, spans), run, is_loading));
  return loading > 0 ? std::min(1.0, waited / loading) : 0;
}

}  // namespace

const MachineReading* machine_at(const Host& host, double time) {
  const auto after = std::ranges::upper_bound(host.readings, time, {}, &TimedMachineReading::time);
  return after == host.readings.begin() ? nullptr : &std::prev(after)->reading;
}

Measurement<CoreUse> core_use(const Host& host, Span span) {
  const MachineReading* machine = machine_at(host, span.middle());
  const auto busy = machine_rate(host, span, &MachineReading::cpu_busy_seconds);
  const bool counts_waits = std::ranges::any_of(host.processes, [](const Process& process) {
    return !process.readings.empty() && process.readings.back().reading.cpu_wait_seconds;
  });
  if (machine == nullptr || !machine->allowed_cores || !busy || !counts_waits)
    return Missing{.needs = "the scheduler's counters"};
  CoreUse use{.own = tree_rate(host, span, cpu_seconds),
              .waiting = std::max(tree_rate(host, span, &ProcessReading::threads_wait_seconds),
                                  tree_rate(host, span, &ProcessReading::cpu_wait_seconds)),
              .stolen = machine_rate(host, span, &MachineReading::cpu_stolen_seconds).value_or(0),
              .throttled = machine_rate(host, span, &MachineReading::throttled_seconds).value_or(0),
              .allowed = *machine->allowed_cores,
              .machine = machine->machine_cores.value_or(*machine->allowed_cores),
              .quota = machine->quota_cores};
  use.foreign = std::max(0.0, *busy - use.own);
  return use;
}

double share_needing_a_core(const Analysis& analysis) {
  if (!analysis.run->uses_gpu || !analysis.run->stacks.available) return 1;
  return 1 - analysis.share([](const Site& site) { return site.waits_for_gpu(); });
}

ThreadCount busy_threads(const Host& host, Span span) {
  ThreadCount count;
  for (const Process& process : host.processes) {
    std::vector<double> seen;
    for (const auto& [time, reading] : process.readings) {
      if (span.contains(time) && reading.busy_threads)
        seen.push_back(static_cast<double>(*reading.busy_threads));
    }
    // A loader's worker has a second thread that passes its batches on.
    const double threads = median(seen);
    if (threads < (process.role == ProcessRole::loader_worker ? 3 : 2)) continue;
    count.threads += threads;
    ++count.processes;
    count.most_in_one = std::max(count.most_in_one, threads);
    count.are_in_workers |= process.role == ProcessRole::loader_worker;
  }
  return count;
}

std::vector<Neighbour> neighbours_in(const Host& host, Span span) {
  std::map<std::string, Neighbour> by_name;
  double looks = 0;
  for (const auto& [time, programs] : host.neighbours) {
    if (!span.contains(time)) continue;
    looks += std::ranges::any_of(programs, [](const Neighbour& each) { return each.cores > 0; }) ? 1 : 0;
    for (const Neighbour& program : programs) {
      const double cores = by_name[program.name].cores + program.cores;
      (by_name[program.name] = program).cores = cores;
    }
  }
  std::vector<Neighbour> neighbours;
  for (const auto& [name, neighbour] : by_name)
    neighbours.emplace_back(neighbour).cores /= std::max(1.0, looks);
  std::ranges::stable_sort(neighbours, std::greater(), &Neighbour::cores);
  return neighbours;
}

std::string say_neighbour(const Neighbour& neighbour) {
  return neighbour.processes > 1
             ? fmt::format("{} (pid {} and {} more)", neighbour.name, neighbour.pid, neighbour.processes - 1)
             : fmt::format("{} (pid {})", neighbour.name, neighbour.pid);
}

std::vector<StorageCost> storage_costs(const Analysis& analysis) {
  const Run& run = *analysis.run;
  std::vector<StorageCost> costs;
  if (run.main_process() == nullptr || analysis.focus.seconds() <= 0) return costs;
  const double of_workers = weight_of_workers(analysis);
  for (const Process& process : main_host(run).processes) {
    const bool is_worker = process.role == ProcessRole::loader_worker;
    if (&process != run.main_process() && !is_worker) continue;
    for (const StorageTime& wait : process.storage_waits) {
      const StorageCost kind{.mount = wait.mount,
                             .is_writing = wait.use == StorageUse::writing,
                             .is_paging = wait.use == StorageUse::paging,
                             .is_in_workers = is_worker};
      auto cost = std::ranges::find_if(costs, [&](const StorageCost& other) {
        return other.mount == kind.mount && other.is_writing == kind.is_writing &&
               other.is_paging == kind.is_paging && other.is_in_workers == is_worker;
      });
      if (cost == costs.end()) cost = costs.insert(cost, kind);
      for (const Span& part : analysis.focus_parts())
        cost->share += seconds_within(wait, part) * (is_worker ? of_workers : 1) / analysis.focus.seconds();
    }
  }
  std::ranges::stable_sort(costs, std::greater(), &StorageCost::share);
  return costs;
}

}  // namespace trainpace::inline measure
