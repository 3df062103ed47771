// The outermost process of a wrapped command. It must stay simple: the training's output depends on it.
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <thread>

#include "base/text.hpp"
#include "platform/command_environment.hpp"
#include "platform/linux/channel.hpp"
#include "platform/linux/job_control.hpp"
#include "platform/linux/recorder_process.hpp"
#include "platform/linux/signal_witness.hpp"
#include "platform/linux/system_calls.hpp"
#include "platform/system.hpp"
#include "platform/wrapper.hpp"

namespace trainpace::inline platform {
namespace {

constexpr double kRecorderDeadlineSeconds = 10;
constexpr double kPatienceSeconds = 2;

// Fills closed standard streams with /dev/null, or the next file that we open would take their place.
void hold_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
}

InheritedSignals block_all_signals() {
  InheritedSignals inherited;
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &inherited.mask);
  // If SIGCHLD is ignored, the kernel discards exit statuses.
  const struct sigaction standard{};
  sigaction(SIGCHLD, &standard, &inherited.on_child);
  return inherited;
}

void limit_thread_memory() {
#ifdef __GLIBC__
  mallopt(M_ARENA_MAX, 1);  // Our threads allocate little, and each would keep a heap of its own.
#endif
  // A thread's default stack size is `ulimit -s`, which some clusters set too high to allocate.
  constexpr std::size_t kStackBytes = 1U << 20U;
  // The wheel is built against a glibc that lacks this function.
  auto* const set_default =
      reinterpret_cast<int (*)(const pthread_attr_t*)>(dlsym(RTLD_DEFAULT, "pthread_setattr_default_np"));
  if (set_default == nullptr) return;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  set_default(&attributes);
  pthread_attr_destroy(&attributes);
}

bool is_writable(int descriptor) {
  pollfd request{.fd = descriptor, .events = POLLOUT};
  return poll(&request, 1, 0) != 0;
}

// A shell's loop stops at Ctrl-C only if its child died of the signal, so an exit code will not do.
[[noreturn]] void end_as(const ExitStatus& status) {
  if (status.signal) {
    prctl(PR_SET_DUMPABLE, 0);  // our core dump would replace the command's
    raise_with_default_action(*status.signal);
    _exit(128 + *status.signal);
  }
  _exit(status.code.value_or(kFailedBeforeStart));
}

class Relay {
 public:
  Relay(pid_t recorder, pid_t command, SignalWitness& witness, std::vector<Channel> channels, Descriptor tap)
      : recorder_(recorder),
        command_(command),
        witness_(&witness),
        channels_(std::move(channels)),
        tap_(std::move(tap)),
        command_handle_(static_cast<int>(syscall(SYS_pidfd_open, command, 0))),
        job_(command, witness, std::ranges::any_of(channels_, &Channel::leads_to_pipe)) {}

  // The command waits for a byte on `go`, so that any failure in our set-up happens before it starts.
  ExitStatus run(Descriptor go) {
    auto [finish_reader, finish_writer] = make_pipe();
    // Each channel has its own thread, so that a blocked stdout holds up neither stderr nor signals.
    for (Channel& channel : channels_) {
      std::thread([&channel, finish = finish_reader.get(), this] {
        channel.copy(finish, tap_.get());
        ++finished_copiers_;
      }).detach();
    }
    write_all(go.get(), "!");
    go.close();
    release_unused_memory();
    while (!command_has_ended()) wait_for_event();
    finish_writer.close();
    job_.take_terminal_back();

    const bool delivered = wait_for_last_bytes();
    shutdown(tap_.get(), SHUT_WR);
    witness_->dismiss();
    const bool has_lost_output = delivered && std::ranges::any_of(channels_, &Channel::has_lost_output);
    if (delivered) leave_copiers_behind();
    wait_for_recorder();
    const ExitStatus status = command_status();
    // Lost output is a failure, because without us the command would have seen the write error itself.
    return has_lost_output && status.code == 0 ? ExitStatus{.code = kOutputLost} : status;
  }

 private:
  [[nodiscard]] bool command_has_ended() const {
    if (status_) return true;
    if (command_handle_.is_open()) return wait_readable(command_handle_.get(), 0);
    // Linux before 5.3 has no pidfd.
    return ProcessTable().identity(command_).value_or(ProcessIdentity{}).state == ProcessState::ended;
  }

  void wait_for_event() {
    std::array<pollfd, 3> requests{{{.fd = signals_.get(), .events = POLLIN},
                                    {.fd = command_handle_.get(), .events = POLLIN},
                                    {.fd = witness_->descriptor(), .events = POLLIN}}};
    poll(requests.data(), requests.size(), job_.milliseconds_between_looks());
    witness_->take_reports();
    handle_signals();
    job_.follow_command(std::ranges::none_of(channels_, &Channel::has_unread_output));
  }

  // A reader such as `less` may take as long as it likes, unless we have been told to end.
  bool wait_for_last_bytes() {
    const double deadline = monotonic_seconds() + kPatienceSeconds;
    for (double pause = 0.001; finished_copiers_ < channels_.size(); pause = std::min(2 * pause, 0.1)) {
      if (told_to_end_ && monotonic_seconds() > deadline) return false;
      wait_readable(signals_.get(), pause);
      handle_signals();
    }
    return true;
  }

  void handle_signals() {
    for (signalfd_siginfo info{}; read(signals_.get(), &info, sizeof info) > 0;) on_signal(info);
  }

  void on_signal(const signalfd_siginfo& info) {
    const auto signal = static_cast<int>(info.ssi_signo);
    if (signal == SIGCHLD) {
      reap_children();
      return;
    }
    if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT) {
      told_to_end_ = true;
      if (recorder_ != 0) kill(recorder_, signal);  // the recorder only notes the signal
    }
    if (command_has_ended()) return;
    if (signal == SIGWINCH || signal == SIGCONT) {
      for (const Channel& channel : channels_) channel.copy_window_size();
    }
    // The command may have read the window size before we copied it, so it gets SIGWINCH again.
    const bool resized = signal == SIGWINCH && std::ranges::any_of(channels_, &Channel::leads_to_terminal);
    job_.pass_on(signal, static_cast<pid_t>(info.ssi_pid), resized);
  }

  void reap_children() {
    for (siginfo_t child{}; waitid(P_ALL, 0, &child, WEXITED | WNOHANG) == 0 && child.si_pid != 0;
         child = {}) {
      if (child.si_pid == command_) status_ = exit_status_of(child);
      if (child.si_pid != recorder_) continue;
      recorder_ = 0;
      if (exit_status_of(child).code != 0) {
        write_to_stderr("\ntrainpace: warning: the recorder has died. The command is not affected.\n");
      }
    }
  }

  // A descendant in the background may still hold the output, and would die at its next write.
  void leave_copiers_behind() {
    for (Channel& channel : channels_) {
      if (channel.is_open() && fork() == 0) {
        Channel kept = std::move(channel);
        channels_.clear();
        release_standard_streams();
        kept.copy(-1, -1);
        _exit(0);
      }
    }
    channels_.clear();
  }

  void wait_for_recorder() {
    double deadline = monotonic_seconds() + kRecorderDeadlineSeconds;
    for (reap_children(); recorder_ != 0; handle_signals()) {
      wait_readable(signals_.get(), 0.2);
      // The recorder is not hung if it is only waiting for the user's pager to read the verdict.
      if (!told_to_end_ && !is_writable(STDERR_FILENO))
        deadline = monotonic_seconds() + kRecorderDeadlineSeconds;
      if (monotonic_seconds() < deadline) continue;
      // Read the status from /proc now: if the recorder is stuck in the kernel, we never inherit the command.
      status_ = status_of_unreaped_command();
      kill(std::exchange(recorder_, 0), SIGKILL);
      if (is_writable(STDERR_FILENO)) {
        write_to_stderr("\ntrainpace: warning: the recorder did not finish, so there is no verdict.\n");
      }
    }
  }

  // The exit status is field 52 of proc_pid_stat(5).
  [[nodiscard]] std::optional<ExitStatus> status_of_unreaped_command() const {
    const std::string stat = read_file("/proc/" + std::to_string(command_) + "/stat").value_or("");
    const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
    const auto status = fields.size() >= 50 ? leading_number<int>(fields[49]) : std::nullopt;
    if (!status) return std::nullopt;
    return WIFSIGNALED(*status) ? ExitStatus{.signal = WTERMSIG(*status)}
                                : ExitStatus{.code = WEXITSTATUS(*status)};
  }

  ExitStatus command_status() {
    // With the recorder gone, the command is our child.
    while (reap_children(), !status_) wait_readable(-1, 0.01);
    return *status_;
  }

  pid_t recorder_;  // 0 once it has ended
  pid_t command_;
  SignalWitness* witness_;
  std::vector<Channel> channels_;
  Descriptor tap_;
  Descriptor command_handle_;
  JobControl job_;
  Descriptor signals_ = open_signal_queue();
  std::optional<ExitStatus> status_;
  std::atomic<std::size_t> finished_copiers_ = 0;
  bool told_to_end_ = false;
};

}  // namespace

void run_wrapped(const std::vector<std::string>& command, const Observer& observer) {
  hold_closed_streams();
  limit_thread_memory();
  const InheritedSignals signals = block_all_signals();
  checked(prctl(PR_SET_CHILD_SUBREAPER, 1), "cannot adopt the command's processes");
  SignalWitness witness;
  std::vector<Channel> channels = Channel::for_standard_streams();
  auto [tap_reader, tap_writer] = make_message_socket();
  constexpr int kTapBytes = 1U << 20U;
  setsockopt(tap_writer.get(), SOL_SOCKET, SO_SNDBUF, &kTapBytes, sizeof kTapBytes);
  auto [start_reader, start_writer] = make_message_socket();

  const pid_t recorder = checked(fork(), "cannot start a process");
  if (recorder == 0) {
    witness.forget();
    tap_writer.close();
    start_reader.close();
    for (Channel& channel : channels) channel.close_relay_end();
    become_recorder({.command = command,
                     .signals = signals,
                     .tap = std::move(tap_reader),
                     .start_socket = std::move(start_writer)},
                    std::move(channels), observer);
  }
  tap_reader.close();
  start_writer.close();
  for (Channel& channel : channels) channel.close_command_end();
  // Release stdin, so that its writer gets a broken pipe once the command closes it.
  close(STDIN_FILENO);
  hold_closed_streams();

  pid_t pid = 0;
  if (read(start_reader.get(), &pid, sizeof pid) != sizeof pid) _exit(kFailedBeforeStart);
  Relay relay(recorder, pid, witness, std::move(channels), std::move(tap_writer));
  const ExitStatus status = relay.run(std::move(start_reader));
  remove_command_folder();
  end_as(status);
}

}  // namespace trainpace::inline platform
