// One training job as it is recorded, saved and announced. It also tells when that job has ended inside a
// launcher that lives on, and when such a launcher starts the next.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "capture/recorder.hpp"
#include "capture/saver.hpp"
#include "monitor/announcer.hpp"
#include "monitor/monitor.hpp"

namespace trainpace::inline monitor {

class WatchedJob {
 public:
  // `earlier` are the processes that were there before the job: its launcher, and what that has left running.
  explicit WatchedJob(const Subject& subject, std::set<Pid> earlier = {}, bool follows_a_job = false);

  [[nodiscard]] double origin() const { return origin_; }
  [[nodiscard]] double now() const;
  Recorder& recorder() { return recorder_; }
  Announcer& announcer() { return announcer_; }

  // With no path, it saves into the history.
  void start_saving(const std::optional<std::filesystem::path>& path,
                    std::function<void(const std::string&)> say);
  [[nodiscard]] bool is_saved() const { return saver_.has_value(); }

  // Does what is due, and returns the seconds until it should be called again.
  double tick();
  // Returns empty news unless the announcer is due to look.
  News look_for_news();

  // Whether a backward pass or a loss was seen. Under a launcher, a job that crashed sooner also counts.
  [[nodiscard]] bool has_trained() const { return has_trained_; }
  [[nodiscard]] bool has_ended_in_launcher();
  [[nodiscard]] bool was_idle_for(double seconds);
  // Whether a new Python process has started, and the recording so far holds only a launcher's waiting.
  [[nodiscard]] bool gives_way_to_new_job();
  [[nodiscard]] std::set<Pid> lasting_processes();

  // Ends the sampling. finish() can still supply the exit status.
  void stop();
  MonitorResult finish(ExitStatus status = {});
  void discard();

 private:
  [[nodiscard]] bool knows_its_trainer() const;
  void identify_trainer();
  void take_trainers_command();
  bool another_job_prints();

  double origin_;
  Pid command_pid_;
  std::set<Pid> earlier_;
  bool follows_a_job_;
  Recorder recorder_;
  Announcer announcer_;
  std::optional<Saver> saver_;
  ProcessTable table_;

  Pid root_ = 0;  // of the process that seems to train, with its ranks and workers
  std::string root_command_;
  Id trainers_slot_ = kNoId;
  bool has_trained_ = false;
  bool is_stopped_ = false;
  bool has_diagnosed_ = false;  // since the last tick
  double identified_at_ = 0;
  std::size_t signs_seen_ = 0;
  double next_identification_ = 0;
  double identification_spacing_ = 0.25;
  std::set<std::uint64_t> known_pythons_;
};

}  // namespace trainpace::inline monitor
