#include "derive/derive.hpp"

#include <algorithm>
#include <set>

#include "catalog/messages.hpp"
#include "catalog/settings.hpp"
#include "catalog/trainers.hpp"
#include "derive/gpus.hpp"
#include "derive/host.hpp"
#include "derive/inspection.hpp"
#include "derive/processes.hpp"
#include "derive/progress.hpp"
#include "derive/side_bars.hpp"
#include "model/text.hpp"

namespace trainpace {
namespace {

// POSIX fixes these numbers, and recordings travel between systems.
constexpr int kHangUp = 1;
constexpr int kInterrupt = 2;
constexpr int kKill = 9;
constexpr int kTerminate = 15;
constexpr int kEndedByCtrlC = static_cast<int>(0xC000013AU);  // on Windows

// A launcher or trainer may take this long to wind up.
constexpr double kLatelySeconds = 30;

Recording without_pauses(Recording recording) {
  const std::vector<Span> pauses = std::move(recording.pauses);
  recording.pauses.clear();
  const auto shift = [&](double& time) {
    const Span before{.start = 0, .end = time};
    for (const Span& pause : pauses) time -= pause.overlap_seconds(before);
  };
  shift(recording.header.recorded_until);
  shift(recording.header.last_signal_time);
  for (StackBucket& bucket : recording.buckets) {
    shift(bucket.span.start);
    shift(bucket.span.end);
  }
  for (HostSample& sample : recording.host_samples) shift(sample.time);
  for (GpuSample& sample : recording.gpu_samples) shift(sample.time);
  for (ProcessSlot& slot : recording.processes) shift(slot.gpu_closed_until);
  for (CounterPoint& point : recording.points) shift(point.time);
  for (HeldOutLoss& loss : recording.held_out_losses) shift(loss.time);
  for (Message& message : recording.messages) shift(message.time);
  return recording;
}

bool kernel_killed_lately(const Recording& recording) {
  std::optional<std::int64_t> before;
  for (const HostSample& sample : recording.host_samples) {
    if (!before || sample.time < recording.header.recorded_until - kLatelySeconds)
      before = sample.machine.out_of_memory_kills;
  }
  return before && recording.host_samples.back().machine.out_of_memory_kills > before;
}

Ending ending_of(const Recording& recording) {
  const ExitStatus& status = recording.header.exit;
  const auto kind = [&] {
    if (!status.code && !status.signal) return EndKind::not_seen;
    // A shell in between reports its child's signal as 128 plus the number.
    int signal = status.signal.value_or(std::max(0, status.code.value_or(0)) - 128);
    if (recording.header.system == "windows") signal = status.code == kEndedByCtrlC ? kInterrupt : 0;
    // Trainers catch a signal, save, and exit with any status.
    const RunHeader& header = recording.header;
    if (status.code && signal != kKill && header.last_signal &&
        header.last_signal_time > header.recorded_until - kLatelySeconds) {
      signal = *header.last_signal;
    } else if (status.code == 0) {
      return EndKind::finished;
    }
    if (signal == kInterrupt) return EndKind::interrupted;
    if (signal == kHangUp) return EndKind::hung_up;
    if (signal == kTerminate) return EndKind::terminated;
    const bool lost_a_process =
        signal == kKill || std::ranges::any_of(recording.messages, [](const Message& message) {
          return message.id == kProcessKilledMessage;
        });
    if (lost_a_process && kernel_killed_lately(recording)) return EndKind::killed_for_memory;
    return signal == kKill ? EndKind::killed : EndKind::failed;
  }();
  return {.kind = kind, .status = status};
}

// A job inside a launcher leaves no exit status.
EndKind ending_in_launcher(const Run& run) {
  const Progress& progress = run.progress;
  if (std::ranges::any_of(run.messages, [&](const TellingMessage& message) {
        return message.id == kExceptionMessage && message.time > run.seconds - kLatelySeconds;
      }))
    return EndKind::failed;
  return progress.has_steps_left() ? EndKind::interrupted : EndKind::finished;
}

std::string command_line(const std::vector<Argument>& arguments) {
  std::vector<std::string> words;
  for (const Argument& argument : arguments) {
    const bool needs_quotes =
        argument.text.empty() || argument.text.find_first_of(" \t\n") != std::string::npos;
    words.push_back(needs_quotes ? "'" + argument.text + "'" : argument.text);
  }
  return joined(words, " ");
}

void read_settings(const Recording& recording, Run& run) {
  // A shell's script is one argument.
  std::vector<std::string> words;
  for (const Argument& argument : recording.command) {
    for (const std::string_view word : split(argument.text, ' ')) words.emplace_back(word);
  }
  // The trainer's own flags and configs come first, so that what was typed overrides them.
  std::vector<NamedValue> values;
  for (const char* kind : {"option", "variable"}) {
    for (const auto& [name, value] : entries_of_kind(run.set_up, kind))
      values.push_back({.name = name, .value = value});
  }
  std::ranges::move(named_values_in(words), std::back_inserter(values));
  for (const Variable& variable : recording.environment)
    values.push_back({.name = variable.name, .value = variable.value});
  for (const NamedValue& named : values) {
    const std::string canonical = canonical_setting(named);
    if (const auto found = interpret_setting(canonical, named.value);
        found && !(found->is_weak && run.settings.values.contains(found->setting)))
      run.settings.values[found->setting] = found->value;
    for (const MessageKind* kind : message_kinds_of_setting(canonical)) {
      if (!kind->is_phrase && !has_sign(run, kind->id))
        run.messages.push_back(
            {.id = kind->id, .text = printable(named.name + "=" + named.value), .origin = Origin::stated});
    }
  }
}

void read_set_up(const Recording& recording, Run& run) {
  run.started_unix_seconds = recording.header.started_unix_seconds - recording.header.age_seconds.value_or(0);
  for (const Variable& entry : recording.set_up) run.set_up[entry.name] = entry.value;
  for (const auto& [name, version] : entries_of_kind(run.set_up, "package"))
    run.packages[name] = {.value = version};
  const std::string script = value_in(run.set_up, "code:script");
  for (const MessageKind* kind : message_kinds_of_line(script)) {
    if (!kind->is_phrase && kind->rule.empty())
      run.messages.push_back({.id = kind->id, .text = script, .origin = Origin::stated});
  }
}

std::string trainer_of(const Recording& recording) {
  // Importing a trainer is not using it.
  std::set<std::string_view> files;
  for (const Frame& frame : recording.frames) {
    if (frame.function != "<module>") files.insert(frame.file);
  }
  return recognise_trainer(files);
}

// Keras's own frames may be all that shows, since the step is one call.
std::string gpu_pool_owner_in(const Recording& recording) {
  std::string owner;
  for (const Frame& frame : recording.frames) {
    if (frame.function == "<module>") continue;
    if (frame.file.ends_with("torch/autograd/__init__.py")) return "";
    if (frame.file.find("/jax/") != std::string::npos) owner = "JAX";
    if (owner.empty() && frame.file.find("/tensorflow/") != std::string::npos) owner = "TensorFlow";
  }
  return owner;
}

Attachment attachment_of(const Recording& recording, const Run& run) {
  Attachment attachment{.age_seconds = *recording.header.age_seconds,
                        .has_ended = recording.header.process_ended};
  if (recording.past_steps.empty()) return attachment;
  const PastStep& first = recording.past_steps.front();
  const PastStep& last = recording.past_steps.back();
  Run past{.is_from_text = true,
           .input = recording.header.past_file,
           .trainer = run.trainer,
           .settings = run.settings,
           .seconds = last.span.end - first.span.start};
  past.hosts.emplace_back();
  past.progress = {
      .source = recording.header.past_counts_epochs ? StepSource::console_epochs : StepSource::console,
      .first_step_time = 0,
      .last_step = printed(std::optional(last.step)),
      .total_steps = printed(last.total),
      .counts_one_epoch = last.pass > first.pass};
  for (const PastStep& each : recording.past_steps) {
    past.progress.intervals.push_back(
        {.span = {.start = each.span.start - first.span.start, .end = each.span.end - first.span.start},
         .steps = each.steps,
         .step = each.step,
         .pass = each.pass,
         .epoch = each.epoch,
         .side_seconds = each.side_seconds});
  }
  attachment.past = std::make_shared<const Run>(std::move(past));
  attachment.silent_seconds = std::max(0.0, -last.span.end);
  return attachment;
}

// Merely asking whether there is a GPU opens one, so that counts only where the driver says nothing.
bool uses_gpu(const Host& host, bool has_one_open) {
  const auto count = [&](Owner owner) { return std::ranges::count(host.gpus, owner, &Gpu::owner); };
  return count(Owner::run) > 0 || (has_one_open && (host.gpus.empty() || count(Owner::unknown) > 0));
}

void describe_main_process(const ProcessSlot& slot, Run& run) {
  run.visible_gpus = slot.visible_gpus;
  if (!slot.python_version.empty()) run.python_version = {.value = slot.python_version};
  if (run.stacks.available) return;
  run.stacks.problem = slot.stack_problem;
  if (run.stacks.problem.empty() && slot.python_version.empty())
    run.stacks.problem = "it does not run CPython";
}

Run derive_unpaused(const Recording& recording) {
  Run run{.command = command_line(recording.command),
          .seconds = recording.header.recorded_until,
          .stacks = {.samples = recording.header.stack_samples, .torn = recording.header.torn_samples},
          .ending = ending_of(recording)};
  read_set_up(recording, run);
  read_settings(recording, run);
  for (const Message& message : recording.messages) {
    run.messages.push_back({.time = message.time, .id = message.id, .text = message.text});
  }

  SiteTable sites;
  auto [processes, main, numbering] = derive_processes(recording, sites);
  Profile none;
  Profile& profile = main == kNoId ? none : processes[main].profile;
  // Access may be lost after a few samples, as when the process changes its user.
  const bool lost_access = !profile.empty() && !recording.processes[main].stack_problem.empty() &&
                           profile.back().span.end < run.seconds / 2;
  if (lost_access) profile.clear();
  run.stacks.available = !profile.empty();
  if (run.stacks.available) run.trainer = trainer_of(recording);
  if (main != kNoId) describe_main_process(recording.processes[main], run);

  const std::vector<Track> tracks = tracks_of(recording, profile, sites.sites());
  run.progress = derive_progress(tracks, main, run);
  add_inspection(recording, tracks, main, run);
  run.losses = derive_losses(tracks, main, recording.held_out_losses);
  apply_side_bars(tracks, run.seconds, profile, sites);
  run.sites = sites.sites();
  Host& host = run.hosts.emplace_back(derive_host(recording, std::move(processes)));
  host.gpus = derive_gpus(recording, main, run.progress.first_step_time);
  run.uses_gpu = uses_gpu(host, main != kNoId && recording.processes[main].has_gpu_open == true);
  run.distribution = derive_distribution(recording, main, numbering, run);
  if (numbering.world_size > 1)
    run.settings.values[Setting::world_size] = {.number = numbering.world_size, .origin = Origin::measured};
  run.is_slurm_job = std::ranges::count(recording.environment, "SLURM_JOB_ID", &Variable::name) > 0;
  run.gpu_pool_owner = gpu_pool_owner_in(recording);
  if (recording.header.age_seconds) {
    run.attachment = attachment_of(recording, run);
  } else if (recording.header.process_ended) {
    run.ending.kind = ending_in_launcher(run);
  }
  return run;
}

}  // namespace

Run derive_run(const Recording& recording) {
  if (recording.pauses.empty()) return derive_unpaused(recording);
  Run run = derive_unpaused(without_pauses(recording));
  run.paused_seconds = recording.header.recorded_until - run.seconds;
  return run;
}

}  // namespace trainpace
