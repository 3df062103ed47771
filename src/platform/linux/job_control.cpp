#include "platform/linux/job_control.hpp"

#include <fcntl.h>

#include <csignal>

#include <algorithm>
#include "platform/process_table.hpp"
#include "platform/system.hpp"

namespace trainpace::inline platform {
namespace {

constexpr double kStopExpectedSeconds = 2;

bool is_stop_signal(int signal) { return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU; }

// A stop and a SIGCONT cancel each other while pending, so the witness may never have seen the earlier one.
bool is_overtaken(int signal) {
  sigset_t pending;
  sigpending(&pending);
  const auto has = [&](int other) { return sigismember(&pending, other) == 1; };
  if (signal == SIGCONT) return has(SIGTSTP) || has(SIGTTIN) || has(SIGTTOU);
  return is_stop_signal(signal) && has(SIGCONT);
}

}  // namespace

void raise_with_default_action(int signal) {
  const struct sigaction standard{};
  sigaction(signal, &standard, nullptr);
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, signal);
  static_cast<void>(raise(signal));
  pthread_sigmask(SIG_UNBLOCK, &one, nullptr);
  pthread_sigmask(SIG_BLOCK, &one, nullptr);
}

JobControl::JobControl(pid_t command, SignalWitness& witness, bool in_pipeline)
    : command_(command), witness_(&witness), start_time_(monotonic_seconds()) {
  if (!in_pipeline && getpgrp() == getpid())
    terminal_ = Descriptor(open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY));
}

bool JobControl::has_own_group() const { return getpgid(command_) == command_; }

void JobControl::pass_on(int signal, pid_t sender, bool always) {
  if (sender == witness_->pid()) return;
  if (is_stop_signal(signal)) {
    stop_signal_ = signal;
    stop_signal_time_ = monotonic_seconds();
  }
  if (signal == SIGCONT) lend_terminal_if_needed();
  const bool went_to_group = witness_->also_received(signal, sender);
  if (is_overtaken(signal)) return;
  if (went_to_group && has_own_group()) {
    killpg(command_, signal);
  } else if (always || !went_to_group || getpgid(command_) != getpgrp()) {
    kill(command_, signal);
  }
}

// Programs such as `timeout` start their own process group. Run directly from a shell, that group would be in
// the foreground, so we give it the terminal.
void JobControl::lend_terminal_if_needed() {
  if (!has_own_group() || tcgetpgrp(terminal_.get()) != getpgrp()) return;
  // The command may already have been stopped for reading from the terminal in the background.
  if (tcsetpgrp(terminal_.get(), command_) == 0) killpg(command_, SIGCONT);
}

void JobControl::take_terminal_back() {
  if (tcgetpgrp(terminal_.get()) == command_) tcsetpgrp(terminal_.get(), getpgrp());
}

int JobControl::milliseconds_between_looks() const {
  const bool expects_stop = monotonic_seconds() < stop_signal_time_ + kStopExpectedSeconds;
  if (expects_stop || looks_at_stopped_command_ > 0) return 10;
  // Polling slows down later: commands change their group at start-up, and rarely stop without our knowing.
  constexpr double kMillisecondsForEachSecond = 50;
  return static_cast<int>(
      std::clamp(kMillisecondsForEachSecond * (monotonic_seconds() - start_time_), 200.0, 4000.0));
}

void JobControl::follow_command(bool output_is_drained) {
  lend_terminal_if_needed();
  const auto command = ProcessTable().identity(command_);
  if (!command || command->state != ProcessState::stopped || command->is_traced) {
    looks_at_stopped_command_ = 0;
    return;
  }
  // The last output should precede the shell's prompt, but a blocked reader must not keep us from stopping.
  constexpr int kMostLooks = 100;
  if (++looks_at_stopped_command_ < kMostLooks && !output_is_drained) return;
  looks_at_stopped_command_ = 0;
  const bool was_signalled = monotonic_seconds() < stop_signal_time_ + kStopExpectedSeconds;
  take_terminal_back();
  witness_->wake_us_with(command_);
  raise_with_default_action(was_signalled ? stop_signal_ : SIGSTOP);
  witness_->wake_us_with(0);
  stop_signal_time_ = -1e9;
}

}  // namespace trainpace::inline platform
