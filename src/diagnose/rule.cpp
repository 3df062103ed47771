#include "diagnose/rule.hpp"

#include <array>

#include "model/units.hpp"

namespace trainpace {

std::span<const Rule> all_rules() {
  static const std::array kRules{
      input_bound_rule(),
      slow_storage_rule(),
      worker_respawn_rule(),
      validation_overhead_rule(),
      checkpoint_overhead_rule(),
      sampling_overhead_rule(),
      logging_overhead_rule(),
      recompilation_rule(),
      gradual_slowdown_rule(),
      sudden_slowdown_rule(),
      stall_rule(),
      slower_than_expected_rule(),
      slower_than_before_rule(),
      endless_epoch_rule(),
      too_many_steps_rule(),
      more_work_rule(),
      small_batch_rule(),
      host_memory_growth_rule(),
      host_memory_pressure_rule(),
      cpu_contention_rule(),
      thread_oversubscription_rule(),
      cpu_quota_rule(),
      background_throttling_rule(),
      vram_spill_rule(),
      out_of_memory_rule(),
      gpu_memory_growth_rule(),
      gpu_contention_rule(),
      gpu_throttled_rule(),
      pcie_degraded_rule(),
      launch_bound_rule(),
      cpu_fallback_rule(),
      precision_mismatch_rule(),
      slow_kernel_path_rule(),
      offloading_rule(),
      debug_mode_rule(),
      cuda_mismatch_rule(),
      known_bad_version_rule(),
      straggler_rule(),
      communication_bound_rule(),
      plateau_rule(),
      divergence_rule(),
      overfitting_rule(),
  };
  return kRules;
}

Outcome lacking_gpu_readings(const Run& run) {
  if (run.is_from_text) return {.needs = "the output of nvidia-smi, taken while it trains"};
  return run.uses_gpu ? Outcome{.needs = "readings that the GPU's driver did not give"}
                      : Outcome{.does_not_apply = true};
}

std::string needs_more_steps(const Analysis& analysis) {
  if (analysis.run->is_from_text) return "more progress lines";
  return analysis.intervals.empty() ? "training steps" : say_duration(kEnoughSeconds) + " of steps";
}

}  // namespace trainpace
