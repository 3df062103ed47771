#include "monitor/watched_job.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text.hpp"
#include "capture/host/jobs.hpp"
#include "catalog/messages.hpp"
#include "import/recording/derive.hpp"
#include "monitor/terminal_style.hpp"
#include "platform/system.hpp"

namespace trainpace::inline monitor {
namespace {

// Asks the process table directly, because the recorder's process tree may be a second out of date.
bool is_running(const ProcessTable& table, Pid pid) {
  const auto identity = table.identity(pid);
  return identity && identity->state != ProcessState::ended;
}

}  // namespace

WatchedJob::WatchedJob(const Subject& subject, std::set<Pid> earlier, bool follows_a_job)
    : origin_(monotonic_seconds()),
      command_pid_(subject.pid),
      earlier_(std::move(earlier)),
      follows_a_job_(follows_a_job),
      recorder_(subject, origin_),
      announcer_(style_of(StandardStream::error)) {}

double WatchedJob::now() const { return monotonic_seconds() - origin_; }

void WatchedJob::start_saving(const std::optional<std::filesystem::path>& path,
                              std::function<void(const std::string&)> say) {
  saver_.emplace(path, std::move(say));
}

double WatchedJob::tick() {
  if (std::exchange(has_diagnosed_, false)) release_unused_memory();
  const double next = recorder_.tick(now());
  Recording& recording = recorder_.recording();
  for (const Pid pid : earlier_) {
    const auto process = recorder_.tree().live().find(pid);
    if (process != recorder_.tree().live().end()) recording.processes[process->second.slot].starts = 0;
  }
  // A single point only means that a progress bar was drawn, not that it moved.
  const std::size_t signs =
      (recording.points.size() > 1 ? recording.points.size() : 0) + recording.messages.size();
  if (signs != signs_seen_ && now() >= next_identification_ && !knows_its_trainer()) {
    signs_seen_ = signs;
    identify_trainer();
    has_diagnosed_ = has_trained_;
  }
  if (saver_) saver_->save_if_due(recording, now());
  return next - now();
}

News WatchedJob::look_for_news() {
  if (!saver_ || recorder_.is_paused() || !announcer_.is_due(recorder_.recording())) return {};
  has_diagnosed_ = true;
  return announcer_.look(recorder_.recording());
}

// The one that was picked is seen to train, and no other process has come that could take its place.
bool WatchedJob::knows_its_trainer() const {
  const ProcessTree& tree = recorder_.tree();
  return has_trained_ && tree.last_arrival() < identified_at_ && tree.live().contains(root_) &&
         std::ranges::any_of(
             tree.live(),
             [&](const auto& entry) {
               return entry.second.slot == trainers_slot_ && recorder_.is_training(entry.first);
             });
}

// This copies the whole run, so the interval between calls keeps doubling.
void WatchedJob::identify_trainer() {
  constexpr double kLongestBeforeTraining = 1;
  constexpr double kLongestSeconds = 120;
  identification_spacing_ = std::min(2 * identification_spacing_,
                                     has_trained_ || now() > 600 ? kLongestSeconds : kLongestBeforeTraining);
  identified_at_ = now();
  next_identification_ = now() + identification_spacing_;
  const Recording& recording = recorder_.recording();
  const Run run = derive_run(recording);
  const Process* main = run.main_process();
  if (main == nullptr) return;
  // A next job with a similar command reuses the slot, so keep the ended job's root until it is concluded.
  const auto slot_id = static_cast<Id>(main - run.hosts.front().processes.data());
  if (std::exchange(trainers_slot_, slot_id) == slot_id && has_trained_ && root_ != 0 &&
      !is_running(table_, root_))
    return;
  // An exception counts only after an earlier job, since a helper such as a package probe may also fail.
  const bool has_crashed =
      !earlier_.empty() && main->starts > 0 &&
      std::ranges::any_of(recording.messages, [&](const Message& message) {
        return (follows_a_job_ && message.is("exception")) || message.is("gpu-out-of-memory");
      });
  // A progress bar alone is not enough, because it may be a download or data preparation.
  has_trained_ = has_trained_ || recorder_.has_seen_training() || !run.losses.training.empty() || has_crashed;
  const bool is_alive = is_running(table_, main->pid);
  // A process that has ended cannot be the one that is printing now.
  if (!is_alive && !has_crashed) {
    if (!is_running(table_, root_)) root_ = 0;
    return;
  }
  root_ = is_alive ? job_root(table_, main->pid) : main->pid;
  const auto slot = std::ranges::find(recording.processes, root_, &ProcessSlot::pid);
  if (slot != recording.processes.end()) root_command_ = slot->command;
  if (!earlier_.empty() && has_trained_) take_trainers_command();
}

void WatchedJob::take_trainers_command() {
  if (root_command_.empty()) return;
  std::vector<Argument>& command = recorder_.recording().command;
  command.clear();
  for (const std::string_view word : split(root_command_, ' ')) command.push_back({std::string(word)});
}

// Ignores the trainer's ancestors, which may relay its output, and new processes, which are the next job.
bool WatchedJob::another_job_prints() {
  constexpr double kYoungSeconds = 1.5;
  const Recording& recording = recorder_.recording();
  std::set<Id> own;
  for (Id slot = trainers_slot_; slot != kNoId; slot = recording.processes[slot].parent) own.insert(slot);
  return std::ranges::any_of(recorder_.tree().live(), [&](const auto& entry) {
    const LiveProcess& process = entry.second;
    return !own.contains(process.slot) && !earlier_.contains(entry.first) &&
           now() - process.first_seen > kYoungSeconds &&
           std::ranges::count(recording.counters, process.slot, &Counter::process) > 0;
  });
}

bool WatchedJob::has_ended_in_launcher() {
  const auto& live = recorder_.tree().live();
  if (root_ == 0 || root_ == command_pid_ || live.contains(root_) || !live.contains(command_pid_))
    return false;
  // Identify it once more, since its last output may be what shows that it was a training job.
  if (!has_trained_ && next_identification_ > now() && signs_seen_ > 0) {
    signs_seen_ = 0;
    next_identification_ = 0;
  }
  if (!has_trained_ ||
      std::ranges::any_of(live, [&](const auto& entry) { return recorder_.is_training(entry.first); }) ||
      another_job_prints())
    return false;
  identify_trainer();
  return root_ != 0 && !live.contains(root_);
}

bool WatchedJob::was_idle_for(double seconds) {
  constexpr double kIdleCores = 0.3;
  const std::vector<HostSample>& samples = recorder_.recording().host_samples;
  if (samples.empty()) return false;
  const auto after = std::ranges::upper_bound(samples, samples.back().time - seconds, {}, &HostSample::time);
  if (after == samples.begin()) return false;
  const HostSample& then = *std::prev(after);
  double cpu_seconds = 0;
  for (const auto& [slot, reading] : samples.back().processes) {
    const auto before = std::ranges::find(then.processes, reading.pid,
                                          [](const ProcessSample& each) { return each.reading.pid; });
    cpu_seconds += reading.cpu_seconds - (before == then.processes.end() ? 0 : before->reading.cpu_seconds);
  }
  return cpu_seconds < kIdleCores * (samples.back().time - then.time);
}

bool WatchedJob::gives_way_to_new_job() {
  if (has_trained_) return false;
  const Recording& recording = recorder_.recording();
  const auto& live = recorder_.tree().live();
  std::erase_if(known_pythons_, [&](std::uint64_t serial) {
    return std::ranges::none_of(live, [&](const auto& entry) { return entry.second.serial == serial; });
  });
  bool has_new_python = false;
  for (const auto& [pid, process] : live) {
    if (recording.processes[process.slot].python_version.empty() ||
        !known_pythons_.insert(process.serial).second)
      continue;
    has_new_python |= !earlier_.contains(pid) && pid != command_pid_ && job_root(table_, pid) == pid;
  }
  constexpr double kWaitSeconds = 5;
  const bool has_own_steps = !recording.points.empty() && live.contains(root_);
  return has_new_python && (!saver_ || (!has_own_steps && was_idle_for(kWaitSeconds)));
}

std::set<Pid> WatchedJob::lasting_processes() {
  constexpr double kYoungSeconds = 1.5;
  std::set<Pid> pids{command_pid_};
  for (const auto& [pid, process] : recorder_.tree().live()) {
    if (earlier_.contains(pid) || now() - process.first_seen > kYoungSeconds) pids.insert(pid);
  }
  return pids;
}

void WatchedJob::stop() {
  if (!std::exchange(is_stopped_, true)) recorder_.finish(now(), {});
}

MonitorResult WatchedJob::finish(ExitStatus status) {
  stop();
  Recording& recording = recorder_.recording();
  recording.header.exit = status;
  if (status == ExitStatus{} && !recording.header.age_seconds && root_ != 0 && root_ != command_pid_ &&
      !recorder_.tree().live().contains(root_)) {
    recording.header.process_ended = true;
    take_trainers_command();
  }
  auto saved_at = saver_ ? saver_->finish(recording) : std::nullopt;
  return {.evidence = derive_evidence(recording), .saved_at = std::move(saved_at)};
}

void WatchedJob::discard() {
  if (saver_) saver_->discard(recorder_.recording());
  saver_.reset();
}

}  // namespace trainpace::inline monitor
