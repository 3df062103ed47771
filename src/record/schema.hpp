// The recording's tables and columns. One list serves creating, writing and reading.
//
// Every table also has `id`, which counts from 0. A table of children has `owner`, the id of their parent
// row. Released formats must stay readable. A column or table that a file lacks reads as empty, so one may be
// added. After any other change, raise the version and migrate on reading.
#pragma once

#include <cstdint>
#include <type_traits>

#include "record/recording.hpp"

namespace trainpace::inline record {

inline constexpr std::int64_t kApplicationId = 0x54504345;  // "TPCE"
inline constexpr std::int64_t kFormatVersion = 1;

// `Row` is `Wanted`, const or not.
template <typename Row, typename Wanted>
concept RowOf = std::is_same_v<std::remove_const_t<Row>, Wanted>;

void visit_columns(RowOf<RunHeader> auto& row, auto visit) {
  visit("program_version", row.program_version);
  visit("host_name", row.host_name);
  visit("started_unix_seconds", row.started_unix_seconds);
  visit("system", row.system);
  visit("age_seconds", row.age_seconds);
  visit("process_ended", row.process_ended);
  visit("past_file", row.past_file);
  visit("past_counts_epochs", row.past_counts_epochs);
  visit("gpu_problem", row.gpu_problem);
  visit("recorded_until", row.recorded_until);
  visit("exit_code", row.exit.code);
  visit("exit_signal", row.exit.signal);
  visit("last_signal", row.last_signal);
  visit("last_signal_time", row.last_signal_time);
  visit("stack_samples", row.stack_samples);
  visit("torn_samples", row.torn_samples);
  visit("lost_console_bytes", row.lost_console_bytes);
}

void visit_columns(RowOf<Argument> auto& row, auto visit) { visit("text", row.text); }

void visit_columns(RowOf<Variable> auto& row, auto visit) {
  visit("name", row.name);
  visit("value", row.value);
}

void visit_columns(RowOf<ProcessSlot> auto& row, auto visit) {
  visit("parent", row.parent);
  visit("pid", row.pid);
  visit("starts", row.starts);
  visit("name", row.name);
  visit("command", row.command);
  visit("rank", row.rank);
  visit("python_version", row.python_version);
  visit("stack_problem", row.stack_problem);
  visit("has_gpu_open", row.has_gpu_open);
  visit("gpu_closed_until", row.gpu_closed_until);
  visit("visible_gpus", row.visible_gpus);
  visit("program", row.program);
  visit("launch", row.launch);
}

void visit_columns(RowOf<Frame> auto& row, auto visit) {
  visit("file", row.file);
  visit("function", row.function);
  visit("line", row.line);
  visit("statement", row.statement);
  visit("context", row.context);
}

void visit_columns(RowOf<StackNode> auto& row, auto visit) {
  visit("caller", row.caller);
  visit("frame", row.frame);
}

void visit_columns(RowOf<Span> auto& row, auto visit) {
  visit("start_time", row.start);
  visit("end_time", row.end);
}

void visit_columns(RowOf<StackBucket> auto& row, auto visit) { visit_columns(row.span, visit); }

void visit_columns(RowOf<StackTime> auto& row, auto visit) {
  visit("process", row.process);
  visit("thread", row.thread);
  visit("stack", row.stack);
  visit("after_worker_start", row.after_worker_start);
  visit("pools", row.pools);
  visit("seconds", row.seconds);
}

void visit_columns(RowOf<HostSample> auto& row, auto visit) {
  visit("time", row.time);
  visit("unix_seconds", row.unix_seconds);
  visit("memory_total_bytes", row.machine.memory_total_bytes);
  visit("memory_available_bytes", row.machine.memory_available_bytes);
  visit("page_cache_bytes", row.machine.page_cache_bytes);
  visit("refaulted_pages", row.machine.refaulted_pages);
  visit("shm_total_bytes", row.machine.shm_total_bytes);
  visit("shm_free_bytes", row.machine.shm_free_bytes);
  visit("swap_total_bytes", row.machine.swap_total_bytes);
  visit("swap_free_bytes", row.machine.swap_free_bytes);
  visit("swapped_in_pages", row.machine.swapped_in_pages);
  visit("swapped_out_pages", row.machine.swapped_out_pages);
  visit("limit_bytes", row.machine.limit_bytes);
  visit("limit_available_bytes", row.machine.limit_available_bytes);
  visit("out_of_memory_kills", row.machine.out_of_memory_kills);
  visit("machine_cores", row.machine.machine_cores);
  visit("allowed_cores", row.machine.allowed_cores);
  visit("quota_cores", row.machine.quota_cores);
  visit("throttled_seconds", row.machine.throttled_seconds);
  visit("cpu_busy_seconds", row.machine.cpu_busy_seconds);
  visit("cpu_stolen_seconds", row.machine.cpu_stolen_seconds);
  visit("cpu_pressure_seconds", row.machine.cpu_pressure_seconds);
  visit("memory_pressure_seconds", row.machine.memory_pressure_seconds);
  visit("io_pressure_seconds", row.machine.io_pressure_seconds);
  visit("window", row.machine.window);
  visit("has_selected_text", row.machine.has_selected_text);
  visit("is_on_battery", row.machine.is_on_battery);
}

void visit_columns(RowOf<ProcessSample> auto& row, auto visit) {
  visit("process", row.process);
  visit("pid", row.reading.pid);
  visit("state", row.reading.state);
  visit("cpu_seconds", row.reading.cpu_seconds);
  visit("cpu_wait_seconds", row.reading.cpu_wait_seconds);
  visit("main_cpu_seconds", row.reading.main_cpu_seconds);
  visit("wakeups", row.reading.wakeups);
  visit("resident_bytes", row.reading.resident_bytes);
  visit("private_bytes", row.reading.private_bytes);
  visit("shared_bytes", row.reading.shared_bytes);
  visit("pss_bytes", row.reading.pss_bytes);
  visit("pss_shared_bytes", row.reading.pss_shared_bytes);
  visit("swapped_bytes", row.reading.swapped_bytes);
  visit("threads_wait_seconds", row.reading.threads_wait_seconds);
  visit("busy_threads", row.reading.busy_threads);
  visit("minor_faults", row.reading.minor_faults);
  visit("major_faults", row.reading.major_faults);
  visit("read_bytes", row.reading.read_bytes);
  visit("written_bytes", row.reading.written_bytes);
  visit("disk_read_bytes", row.reading.disk_read_bytes);
}

void visit_columns(RowOf<StorageWait> auto& row, auto visit) {
  visit("process", row.process);
  visit("mount", row.mount);
  visit("use", row.use);
  visit("seconds", row.seconds);
}

void visit_columns(RowOf<Neighbour> auto& row, auto visit) {
  visit("name", row.name);
  visit("pid", row.pid);
  visit("processes", row.processes);
  visit("cores", row.cores);
  visit("resident_bytes", row.resident_bytes);
}

void visit_columns(RowOf<Mount> auto& row, auto visit) {
  visit("path", row.path);
  visit("type", row.type);
  visit("is_spinning", row.is_spinning);
}

void visit_columns(RowOf<GpuDevice> auto& row, auto visit) {
  visit("key", row.key);
  visit("name", row.name);
  visit("driver", row.driver);
  visit("driver_cuda", row.driver_cuda);
  visit("compute_capability", row.compute_capability);
  visit("memory_total_mib", row.memory_total_mib);
  visit("highest_clock_mhz", row.highest_clock_mhz);
  visit("default_power_limit_watts", row.default_power_limit_watts);
  visit("best_generation", row.best_generation);
  visit("best_lanes", row.best_lanes);
  visit("is_partition", row.is_partition);
  visit("can_train", row.can_train);
}

void visit_columns(RowOf<GpuSample> auto& row, auto visit) { visit("time", row.time); }

void visit_columns(RowOf<GpuReading> auto& row, auto visit) {
  visit("device", row.device);
  visit("load_percent", row.load_percent);
  visit("memory_used_mib", row.memory_used_mib);
  visit("watts", row.watts);
  visit("limit_watts", row.limit_watts);
  visit("celsius", row.celsius);
  visit("clock_mhz", row.clock_mhz);
  visit("clock_limits", row.clock_limits);
  visit("link_generation", row.link_generation);
  visit("link_lanes", row.link_lanes);
  visit("tensor_percent", row.tensor_percent);
  visit("fp32_percent", row.fp32_percent);
  visit("lists_clients", row.lists_clients);
  visit("shared_mib", row.shared_mib);
}

void visit_columns(RowOf<GpuClient> auto& row, auto visit) {
  visit("device", row.device);
  visit("pid", row.pid);
  visit("computes", row.computes);
  visit("memory_mib", row.memory_mib);
  visit("load_percent", row.load_percent);
  visit("process", row.process);
  visit("name", row.name);
  visit("cpu_seconds", row.cpu_seconds);
  visit("shared_mib", row.shared_mib);
}

void visit_columns(RowOf<PastStep> auto& row, auto visit) {
  visit_columns(row.span, visit);
  visit("steps", row.steps);
  visit("step", row.step);
  visit("pass", row.pass);
  visit("epoch", row.epoch);
  visit("total", row.total);
  visit("side_seconds", row.side_seconds);
}

void visit_columns(RowOf<Counter> auto& row, auto visit) {
  visit("kind", row.kind);
  visit("label", row.label);
  visit("depth", row.depth);
  visit("process", row.process);
}

void visit_columns(RowOf<CounterPoint> auto& row, auto visit) {
  visit("counter", row.counter);
  visit("time", row.time);
  visit("value", row.value);
  visit("total", row.total);
  visit("pass", row.pass);
  visit("advanced", row.advanced);
  visit("updates", row.updates);
  visit("epoch", row.epoch);
  visit("total_epochs", row.total_epochs);
  visit("loss", row.loss);
  visit("printed_seconds_per_step", row.printed_seconds_per_step);
}

void visit_columns(RowOf<HeldOutLoss> auto& row, auto visit) {
  visit("time", row.time);
  visit("value", row.value);
}

void visit_columns(RowOf<Message> auto& row, auto visit) {
  visit("time", row.time);
  visit("message", row.id);
  visit("text", row.text);
}

// How a table changes between two saves.
enum class TableGrowth : std::uint8_t {
  rewritten,  // small, and rewritten in full whenever it has changed
  appended,
  thinned,  // appended, and rewritten after each thinning
};

// Calls `visit(name, growth, member)` for each of the recording's lists.
void visit_tables(auto visit) {
  visit("command", TableGrowth::rewritten, &Recording::command);
  visit("environment", TableGrowth::rewritten, &Recording::environment);
  visit("set_up", TableGrowth::rewritten, &Recording::set_up);
  visit("inspection", TableGrowth::rewritten, &Recording::inspection);
  visit("processes", TableGrowth::rewritten, &Recording::processes);
  visit("messages", TableGrowth::rewritten, &Recording::messages);
  visit("held_out_losses", TableGrowth::rewritten, &Recording::held_out_losses);
  visit("pauses", TableGrowth::rewritten, &Recording::pauses);
  visit("gpus", TableGrowth::rewritten, &Recording::gpus);
  visit("mounts", TableGrowth::appended, &Recording::mounts);
  visit("past_steps", TableGrowth::appended, &Recording::past_steps);
  visit("frames", TableGrowth::appended, &Recording::frames);
  visit("stack_nodes", TableGrowth::appended, &Recording::stack_nodes);
  visit("counters", TableGrowth::rewritten, &Recording::counters);
  visit("buckets", TableGrowth::thinned, &Recording::buckets);
  visit("host_samples", TableGrowth::thinned, &Recording::host_samples);
  visit("gpu_samples", TableGrowth::thinned, &Recording::gpu_samples);
  visit("points", TableGrowth::thinned, &Recording::points);
}

// Calls `visit(name, member)` for each list that rows of this type own.
template <typename Row>
void visit_children([[maybe_unused]] auto visit) {
  if constexpr (std::is_same_v<Row, StackBucket>) visit("stack_times", &StackBucket::times);
  if constexpr (std::is_same_v<Row, HostSample>) {
    visit("process_samples", &HostSample::processes);
    visit("storage_waits", &HostSample::storage_waits);
    visit("neighbours", &HostSample::neighbours);
  }
  if constexpr (std::is_same_v<Row, GpuSample>) {
    visit("gpu_readings", &GpuSample::readings);
    visit("gpu_clients", &GpuSample::clients);
  }
}

}  // namespace trainpace::inline record
