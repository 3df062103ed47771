#include "support/simulated_job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "import/recording/nodes.hpp"
#include "verdict/diagnose.hpp"

namespace trainpace {
namespace {

Calls in_backward() { return in_loop(52, "loss.backward()") + library("torch/_tensor.py", "backward"); }

double busy_seconds(const ActedRank& rank) {
  return rank.loading + rank.extra + (rank.computing * rank.slowed_by_neighbour);
}

}  // namespace

// The nodes start at different moments, and their clocks are hours apart.
SimulatedJob::SimulatedJob(int node_count, int ranks_each, int workers_each)
    : ranks(static_cast<std::size_t>(node_count) * static_cast<std::size_t>(ranks_each)),
      ranks_each_(static_cast<std::size_t>(ranks_each)),
      workers_each_(static_cast<std::size_t>(workers_each)) {
  for (int index = 0; index < node_count; ++index) {
    ActedNode& node = nodes_.emplace_back(ActedNode{.started = -5.0 - (17 * (index % 3))});
    Recording& recording = node.recording;
    recording.header = {.host_name = fmt::format("node{}", index),
                        .started_unix_seconds = 1e9 - (7200.0 * index)};
    recording.command = {{"torchrun"}, {"train.py"}};
    recording.counters = {{.kind = CounterKind::line, .label = "step"},
                          {.kind = CounterKind::stack_cycle, .process = 1}};
    recording.processes.push_back(
        {.pid = 100, .name = "torchrun", .command = "torchrun", .python_version = "3.11.7"});
    for (int local = 0; local < ranks_each; ++local) {
      const int rank = (index * ranks_each) + local;
      ProcessSlot slot{
          .parent = 0,
          .name = "python",
          .command = "python train.py",
          .rank = rank,
          .python_version = "3.11.7",
          .launch = fmt::format("RANK={} LOCAL_RANK={} WORLD_SIZE={}", rank, local, ranks.size())};
      for (int count = 0; count <= workers_each; ++count) {
        slot.pid = 100 + std::ssize(recording.processes);
        recording.processes.push_back(slot);
        slot.parent = slot_of(static_cast<std::size_t>(local));
      }
    }
    for (const ProcessSlot& slot : recording.processes)
      node.readings.push_back({.pid = slot.pid, .cpu_wait_seconds = 0, .main_cpu_seconds = 0, .wakeups = 0});
  }
}

Id SimulatedJob::slot_of(std::size_t local_rank) const {
  return static_cast<Id>(1 + (local_rank * (1 + workers_each_)));
}

void SimulatedJob::use_gpus(double load_percent, double watts) {
  Simulation card;
  card.add_gpu();
  GpuReading reading = card.use_gpu(0, load_percent);
  reading.watts = watts;
  for (ActedRank& rank : ranks) rank.gpu = reading;
  for (ActedNode& node : nodes_) node.recording.gpus.assign(ranks_each_, card.recording.gpus.front());
}

void SimulatedJob::sample(ActedNode& node, std::size_t first_rank) {
  HostSample host{.time = now_ - node.started};
  double busy = 0;
  for (Id id = 0; id < node.readings.size(); ++id) {
    if (node.readings[id].state != ProcessState::ended)
      host.processes.push_back({.process = id, .reading = node.readings[id]});
    busy += node.readings[id].cpu_seconds;
  }
  host.machine = {.machine_cores = 64, .allowed_cores = 64, .cpu_busy_seconds = busy};
  GpuSample gpus{.time = host.time};
  for (Id local = 0; local < ranks_each_; ++local) {
    const ActedRank& rank = ranks[first_rank + local];
    if (rank.slowed_by_neighbour > 1) host.neighbours = {{.name = "ffmpeg", .pid = 77, .cores = 0.5}};
    if (!rank.gpu) continue;
    gpus.readings.push_back(*rank.gpu);
    gpus.readings.back().device = local;
    gpus.clients.push_back({.device = local,
                            .pid = node.readings[slot_of(local)].pid,
                            .memory_mib = 9000,
                            .process = slot_of(local)});
  }
  node.recording.host_samples.push_back(std::move(host));
  if (!gpus.readings.empty()) node.recording.gpu_samples.push_back(std::move(gpus));
}

void SimulatedJob::pass(double seconds,
                        const std::function<std::vector<FocusPeriod>(std::size_t)>& spells_of) {
  const Span span{.start = now_, .end = now_ + seconds};
  now_ = span.end;
  for (std::size_t index = 0; index < nodes_.size(); ++index) {
    ActedNode& node = nodes_[index];
    if (node.is_lost) continue;
    Recording& recording = node.recording;
    StackBucket bucket{.span = {.start = span.start - node.started, .end = span.end - node.started}};
    const auto add = [&](Id process, const Calls& calls, double time) {
      if (time > 0)
        bucket.times.push_back(
            {.process = process, .stack = node.stacks.of(calls, recording), .seconds = time});
    };
    for (std::size_t local = 0; local < ranks_each_; ++local) {
      const std::size_t rank = (index * ranks_each_) + local;
      ProcessReading& reading = node.readings[slot_of(local)];
      const std::vector<FocusPeriod> spells = spells_of(rank);
      if (spells.empty()) reading.state = ProcessState::ended;
      for (const FocusPeriod& spell : spells) {
        add(slot_of(local), spell.calls, spell.seconds);
        const double running = spell.seconds * spell.busy / ranks[rank].slowed_by_neighbour;
        reading.main_cpu_seconds = reading.cpu_seconds += running;
        reading.cpu_wait_seconds =
            reading.cpu_wait_seconds.value_or(0) + (spell.seconds * spell.busy) - running;
      }
      for (Id worker = 1; worker <= workers_each_; ++worker)
        add(slot_of(local) + worker, worker_fetch() + user("decode", 30 + (step_ % 20)), seconds);
    }
    recording.buckets.push_back(std::move(bucket));
    recording.header.recorded_until = now_ - node.started;
    if (recording.host_samples.empty() || now_ - node.started >= recording.host_samples.back().time + 1)
      sample(node, index * ranks_each_);
  }
}

void SimulatedJob::count_step() {
  ++step_;
  for (ActedNode& node : nodes_) {
    if (node.is_lost) continue;
    CounterPoint point{
        .counter = 1, .time = now_ - node.started, .value = step_, .advanced = step_, .updates = step_};
    node.recording.points.push_back(point);
    point.counter = 0;
    point.total = 10'000'000;
    if (all_nodes_print || &node == &nodes_.front()) node.recording.points.push_back(point);
  }
}

void SimulatedJob::train(double seconds, const std::function<void(int)>& before) {
  for (const double end = now_ + seconds; now_ < end; count_step()) {
    if (before) before(step_);
    const double length = busy_seconds(*std::ranges::max_element(ranks, {}, busy_seconds)) + exchange_seconds;
    pass(length, [&](std::size_t number) {
      const ActedRank& rank = ranks[number];
      const double computing = rank.computing * rank.slowed_by_neighbour;
      const Calls loading = workers_each_ > 0 ? loader_wait() : loader_fetch() + user("decode", 30);
      return std::vector<FocusPeriod>{
          {.calls = in_loop(50, "for batch in loader:") + loading,
           .seconds = rank.loading,
           .busy = workers_each_ > 0 ? 0.0 : 1},
          {.calls = rank.extra_calls, .seconds = rank.extra},
          {.calls = in_loop(51, "loss = model(batch)") + model_call() +
                    library("torch/nn/modules/linear.py", "forward"),
           .seconds = 0.35 * computing},
          {.calls = in_backward(), .seconds = 0.65 * computing},
          {.calls = in_backward(), .seconds = length - busy_seconds(rank), .busy = 0}};
    });
  }
}

void SimulatedJob::hang(double seconds, const std::map<int, Calls>& places, double busy_cores) {
  for (const double end = now_ + seconds; now_ < end;) {
    pass(1, [&](std::size_t rank) {
      const auto own = places.find(static_cast<int>(rank));
      if (own == places.end())
        return std::vector<FocusPeriod>{{.calls = in_backward(), .seconds = 1, .busy = 0}};
      return own->second.empty()
                 ? std::vector<FocusPeriod>{}
                 : std::vector<FocusPeriod>{{.calls = own->second, .seconds = 1, .busy = busy_cores}};
    });
  }
}

std::vector<Recording> SimulatedJob::finish(ExitStatus status) {
  std::vector<Recording> recordings;
  for (ActedNode& node : nodes_) {
    if (!node.is_lost) node.recording.header.exit = status;
    recordings.push_back(node.recording);
  }
  return recordings;
}

Report explain(std::vector<Recording> recordings) {
  RunGatherer gatherer;
  for (Recording& recording : recordings)
    gatherer.add(RunGatherer::runs_of(std::move(recording), gatherer.room_for_whole_nodes() == 0));
  return diagnose(Evidence{.runs = std::move(gatherer).joined()});
}

}  // namespace trainpace
