#include <sys/signalfd.h>

#include <csignal>

#include "platform/linux/descriptor.hpp"
#include "platform/system.hpp"

namespace trainpace::inline platform {

const SystemTraits& this_system() {
  static constexpr SystemTraits kLinux;
  return kLinux;
}

std::filesystem::path own_program() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

bool wait_for_stop_request(double timeout_seconds) {
  static const Descriptor kRequests = [] {
    sigset_t wanted;
    sigemptyset(&wanted);
    for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
      // Under nohup, SIGHUP has to stay ignored.
      struct sigaction action{};
      if (signal != SIGHUP || sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_IGN)
        sigaddset(&wanted, signal);
    }
    pthread_sigmask(SIG_BLOCK, &wanted, nullptr);
    // Callers run for long and never reap children. Unlike SIG_IGN, SA_NOCLDWAIT is not inherited over exec.
    struct sigaction no_zombies{};
    no_zombies.sa_flags = SA_NOCLDWAIT;
    sigaction(SIGCHLD, &no_zombies, nullptr);
    return Descriptor(signalfd(-1, &wanted, SFD_CLOEXEC));
  }();
  return wait_readable(kRequests.get(), timeout_seconds);
}

}  // namespace trainpace::inline platform
