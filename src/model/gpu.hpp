// What is known about one GPU. Text gives series, where a snapshot is one point. A live run gives readings.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/fact.hpp"
#include "model/gpu_samples.hpp"

namespace trainpace {

enum class Owner : std::uint8_t { unknown, run, others };

struct GpuUse {
  double time = 0;
  std::optional<double> memory_mib;
  std::optional<double> load_percent;
  std::optional<double> cpu_seconds;
  std::optional<double> shared_mib;
};

struct TimedGpuReading {
  double time = 0;
  GpuReading reading;
};

struct GpuProcess {
  std::int64_t pid = 0;
  std::string name;
  bool computes = true;  // as opposed to only drawing
  std::optional<double> memory_mib;
  Owner owner = Owner::unknown;
  std::vector<GpuUse> uses;
};

struct PcieLink {
  std::optional<double> generation;
  std::optional<double> lanes;
};

struct Gpu {
  Fact<std::string> name;
  Fact<double> memory_total_mib;
  Series memory_used_mib;
  Series shared_memory_mib;  // system RAM in use as GPU memory, on Windows
  Series utilization_percent;
  Series power_watts;
  Series temperature_celsius;
  Series clock_mhz;
  std::optional<double> highest_clock_mhz;
  std::optional<double> power_limit_watts;
  std::optional<double> default_power_limit_watts;
  std::vector<std::string> clock_limits;  // the active reasons, in the driver's words
  PcieLink link;
  PcieLink best_link;
  std::vector<GpuProcess> processes;
  std::vector<TimedGpuReading> readings;
  std::optional<double> compute_capability;
  std::optional<double> load_before_percent;  // before the run came
  Owner owner = Owner::unknown;               // `others` also if it is nobody's
  bool owner_is_inferred = false;             // from its memory, since the driver's pids are not ours
  bool is_partition = false;
  bool can_train = true;
};

}  // namespace trainpace
