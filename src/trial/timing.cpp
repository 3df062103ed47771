#include "trial/timing.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <cmath>

#include "base/pattern.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "import/recording/derive.hpp"
#include "measure/host/usage.hpp"

namespace trainpace::inline trial {
namespace {

std::string say_failure(const Trial& trial, double most_seconds) {
  static const Pattern kOutOfMemory =
      compile_pattern("(?i)out of memory|OutOfMemoryError|can't allocate memory");
  const auto status = trial.exit_status();
  if (!status) return "it had not finished its steps after " + say_duration(most_seconds);
  if (contains_match(trial.last_output(), kOutOfMemory)) return "it ran out of memory";
  if (status->code == 0) return "it ended before its steps were timed";
  const std::string error = trial.last_error();
  return error.empty() ? "it crashed" : "it crashed with " + error;
}

void read_timing(const std::string& text, Timing& timing) try {
  const auto root = nlohmann::json::parse(text);
  timing.seconds = root.at("seconds");
  for (const nlohmann::json& loss : root.at("losses"))
    timing.losses.push_back(loss.is_number() ? loss.get<double>() : std::numeric_limits<double>::quiet_NaN());
  if (const double peak = root.at("gpu_peak"); peak > 0) {
    timing.gpu_peak_mib = peak / kMebibyte;
    timing.gpu_peak_share = root.at("gpu_peak_share");
  }
  if (!(timing.seconds > 0)) timing.failure = "its steps took no time";
} catch (const nlohmann::json::exception&) {
  timing.failure = "its figures could not be read";
}

// Takes the time and the losses from the run's own counter. Returns whether it has passed the window.
bool read_counter(const Run& run, StepWindow window, Timing& timing) {
  if (run.progress.source == StepSource::heartbeat) return false;
  double steps = 0;
  double timed = 0;
  Span span;
  for (const StepInterval& interval : run.progress.intervals) {
    if (timed >= static_cast<double>(window.steps)) break;
    if (steps >= static_cast<double>(window.warm_up)) {
      span = {.start = timed == 0 ? interval.span.start : span.start, .end = interval.span.end};
      timed += interval.steps;
    }
    steps += interval.steps;
  }
  const bool has_ended = run.ending.kind == EndKind::finished;
  if (timed < static_cast<double>(window.steps) / (has_ended ? 2 : 1)) return false;
  timing.seconds = span.seconds() * static_cast<double>(window.steps) / timed;
  // A bar is redrawn by the clock, so a faster run prints fewer losses. Those between are interpolated.
  const std::vector<LossPoint>& curve =
      run.losses.training.empty() ? run.losses.held_out : run.losses.training;
  for (const StepInterval& interval : run.progress.intervals) {
    if (curve.empty() || interval.span.end > span.end) break;
    for (std::int64_t step = 1; step <= std::llround(interval.steps); ++step) {
      const double part = static_cast<double>(step) / interval.steps;
      timing.losses.push_back(
          interpolated(curve, std::lerp(interval.span.start, interval.span.end, part), &LossPoint::value));
    }
  }
  timing.losses.resize(
      std::min(timing.losses.size(), static_cast<std::size_t>(window.warm_up + window.steps)));
  return true;
}

}  // namespace

Timing time_steps(const Launch& launch, StepWindow window, std::int64_t seed, double most_seconds,
                  const TrialDialogue& dialogue, const std::function<void()>& on_tick) {
  Trial trial(launch, dialogue,
              fmt::format(R"({{"counts_flops": false, "timing": {{"after": {}, "steps": {}, "seed": {}}}}})",
                          window.warm_up, window.steps, seed));
  const std::filesystem::path result = trial.scratch() / "timing.json";
  Timing timing;
  double next_look = 0;
  const auto is_done = [&](bool is_last_look) {
    if (!window.is_counted_outside) return std::filesystem::exists(result);
    if (trial.now() < next_look && !is_last_look) return false;
    const double start = trial.now();
    const bool has_passed = read_counter(derive_run(trial.recording()), window, timing = {});
    // Looking must not slow the steps that are being timed.
    next_look = start + std::max(1.0, 50 * (trial.now() - start));
    return has_passed;
  };
  while (!is_done(false) && trial.now() < most_seconds && trial.advance()) on_tick();
  if (!is_done(true)) timing.failure = say_failure(trial, most_seconds);
  timing.trial_seconds = trial.now();
  trial.end();
  if (!timing.failure.empty()) return timing;
  if (!window.is_counted_outside) read_timing(read_file(result).value_or(""), timing);
  const Run run = derive_run(trial.recording());
  for (const TimedValue& held : total_pss(main_host(run)))
    timing.host_peak_mib = std::max(timing.host_peak_mib.value_or(0), std::round(held.value / kMebibyte));
  return timing;
}

}  // namespace trainpace::inline trial
