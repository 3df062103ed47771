#include "platform/linux/recorder_process.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <utility>

#include <array>
#include <memory>
#include "base/text.hpp"
#include "platform/linux/exec_arguments.hpp"
#include "platform/system.hpp"

namespace trainpace::inline platform {
namespace {

class ChildCommand final : public WrappedCommand {
 public:
  ChildCommand(pid_t pid, Descriptor tap) : pid_(pid), tap_(std::move(tap)) {}

  [[nodiscard]] Pid pid() const override { return pid_; }

  std::optional<ConsoleChunk> next_output(double timeout_seconds) override {
    if (!wait_readable(tap_.get(), timeout_seconds)) return std::nullopt;
    const ssize_t count = recv(tap_.get(), buffer_->data(), buffer_->size(), 0);
    TapHeader header{};
    if (std::cmp_less(count, sizeof header)) {
      tap_.close();
      return std::nullopt;
    }
    std::memcpy(&header, buffer_->data(), sizeof header);
    return ConsoleChunk{
        .monotonic_time = header.monotonic_time,
        .stream = header.stream,
        .on_stderr = header.on_stderr != 0,
        .lost_bytes = header.lost_bytes,
        .bytes = std::string(&buffer_->at(sizeof header), static_cast<std::size_t>(count) - sizeof header)};
  }

  std::optional<ExitStatus> exit_status() override {
    if (tap_.is_open()) {
      reap_orphans();
      return std::nullopt;
    }
    siginfo_t child{};
    waitid(P_PID, static_cast<id_t>(pid_), &child, WEXITED | WNOHANG | WNOWAIT);
    return child.si_pid == pid_ ? std::optional(exit_status_of(child)) : std::nullopt;
  }

  std::optional<int> take_ending_signal() override {
    sigset_t wanted;
    sigemptyset(&wanted);
    for (const int signal : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&wanted, signal);
    constexpr timespec kNoWait{};
    const int signal = sigtimedwait(&wanted, nullptr, &kNoWait);
    // Under nohup, SIGHUP is ignored and does not end the command.
    struct sigaction action{};
    if (signal <= 0 || (sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN))
      return std::nullopt;
    return signal;
  }

 private:
  void reap_orphans() const {
    for (siginfo_t child{}; waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0; child = {}) {
      if (child.si_pid == 0 || child.si_pid == pid_) break;
      waitpid(child.si_pid, nullptr, 0);
    }
  }

  pid_t pid_;
  Descriptor tap_;
  // It is left unset, because pages that are never written take no memory.
  using Buffer = std::array<char, sizeof(TapHeader) + kLargestChunk>;
  std::unique_ptr<Buffer> buffer_{new Buffer};
};

void send_number(const Descriptor& pipe, int number) {
  [[maybe_unused]] const ssize_t written = write(pipe.get(), &number, sizeof number);
}

[[noreturn]] void become_command(RecorderSetup& setup, const std::vector<Channel>& channels,
                                 const Descriptor& failure_pipe) {
  send_number(setup.start_socket, getpid());
  if (char go = 0; read(setup.start_socket.get(), &go, 1) != 1) {
    send_number(failure_pipe, ECANCELED);
    _exit(kFailedBeforeStart);
  }
  for (const Channel& channel : channels) channel.become_standard_streams();
  // Python buffers its output to a pipe, and steps would then arrive in bursts.
  setenv("PYTHONUNBUFFERED", "1", 0);
  sigaction(SIGCHLD, &setup.signals.on_child, nullptr);
  sigprocmask(SIG_SETMASK, &setup.signals.mask, nullptr);

  std::vector<char*> arguments = exec_arguments(setup.command);
  execvp(arguments.front(), arguments.data());

  const int error = errno;
  send_number(failure_pipe, error);
  const bool searched = error == ENOENT && setup.command.front().find('/') == std::string::npos;
  write_to_stderr("trainpace: " + printable(setup.command.front()) + ": " +
                  (searched ? "command not found" : std::strerror(error)) + "\n");
  _exit(error == ENOENT ? 127 : 126);
}

}  // namespace

ExitStatus exit_status_of(const siginfo_t& child) {
  if (child.si_code == CLD_EXITED) return {.code = child.si_status};
  return {.signal = child.si_status};
}

void become_recorder(RecorderSetup setup, std::vector<Channel> channels, const Observer& observer) {
  try {
    // Without privileges we can read only our descendants' memory, so we have to adopt orphans.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    auto [failure_reader, failure_writer] = make_pipe();
    const pid_t pid = checked(fork(), "cannot start a process");
    if (pid == 0) become_command(setup, channels, failure_writer);

    channels.clear();
    setup.start_socket.close();
    failure_writer.close();
    const int own_stderr = dup(STDERR_FILENO);
    release_standard_streams();
    dup2(own_stderr, STDERR_FILENO);
    close(own_stderr);

    int error = 0;
    if (read(failure_reader.get(), &error, sizeof error) == 0) {
      ChildCommand command(pid, std::move(setup.tap));
      observer.watch(command);
    } else {
      observer.give_up();
    }
  } catch (const std::exception& error) {
    write_to_stderr("\ntrainpace: warning: recording has stopped: " + printable(error.what()) + "\n");
  }
  _exit(0);
}

}  // namespace trainpace::inline platform
