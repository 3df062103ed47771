#include "platform/linux/channel.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include "platform/system.hpp"

namespace trainpace::inline platform {
namespace {

// A stream that was closed when we started holds a placeholder, which is marked close-on-exec.
bool is_inherited(int stream) { return fcntl(stream, F_GETFD) == 0; }

bool are_same_file(int one, int other) {
  struct stat first{};
  struct stat second{};
  return fstat(one, &first) == 0 && fstat(other, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

}  // namespace

std::vector<Channel> Channel::for_standard_streams() {
  std::vector<Channel> channels;
  if (is_inherited(STDOUT_FILENO) && is_inherited(STDERR_FILENO) &&
      are_same_file(STDOUT_FILENO, STDERR_FILENO)) {
    channels.push_back(Channel({STDOUT_FILENO, STDERR_FILENO}));
    return channels;
  }
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (is_inherited(stream)) channels.push_back(Channel({stream}));
  }
  return channels;
}

Channel::Channel(std::vector<int> streams)
    : streams_(std::move(streams)),
      destination_(checked(fcntl(streams_.front(), F_DUPFD_CLOEXEC, 0), "cannot copy a descriptor")) {
  struct stat details{};
  is_pipe_ = fstat(destination_.get(), &details) == 0 && S_ISFIFO(details.st_mode);
  is_terminal_ = isatty(destination_.get()) == 1 && open_terminal();
  if (!is_terminal_) {
    auto [reader, writer] = make_pipe();
    relay_end_ = std::move(reader);
    command_end_ = std::move(writer);
  }
  fcntl(relay_end_.get(), F_SETFL, O_NONBLOCK);
}

bool Channel::open_terminal() {
  relay_end_ = Descriptor(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  std::array<char, 64> name{};
  if (!relay_end_.is_open() || grantpt(relay_end_.get()) != 0 || unlockpt(relay_end_.get()) != 0 ||
      ptsname_r(relay_end_.get(), name.data(), name.size()) != 0) {
    return false;
  }
  command_end_ = Descriptor(open(name.data(), O_RDWR | O_NOCTTY | O_CLOEXEC));
  termios modes{};
  if (!command_end_.is_open() || tcgetattr(destination_.get(), &modes) != 0) return false;
  // The real terminal turns "\n" into "\r\n"; doing it here too would double the "\r".
  modes.c_oflag &= ~static_cast<tcflag_t>(OPOST);
  tcsetattr(command_end_.get(), TCSANOW, &modes);
  copy_window_size();
  return true;
}

void Channel::become_standard_streams() const {
  for (const int stream : streams_) dup2(command_end_.get(), stream);
}

void Channel::copy_window_size() const {
  winsize size{};
  if (ioctl(destination_.get(), TIOCGWINSZ, &size) == 0) ioctl(relay_end_.get(), TIOCSWINSZ, &size);
}

bool Channel::has_unread_output() const {
  int count = 0;
  return ioctl(relay_end_.get(), FIONREAD, &count) == 0 && count > 0;
}

// While the recorder is behind, the newest output is kept for it: the last lines say how a run ended.
void Channel::offer_to_recorder(int tap, std::string_view bytes) {
  if (tap < 0) return;
  if (!bytes.empty()) unsent_time_ = monotonic_seconds();
  unsent_ += bytes;
  const std::size_t excess = unsent_.size() - std::min(unsent_.size(), kLargestChunk);
  unsent_.erase(0, excess);
  lost_bytes_ += static_cast<std::int64_t>(excess);

  TapHeader header{.monotonic_time = unsent_time_,
                   .lost_bytes = lost_bytes_,
                   .stream = streams_.front() == STDERR_FILENO ? 1 : 0,
                   .on_stderr = streams_.back() == STDERR_FILENO ? 1 : 0};
  std::array<iovec, 2> parts{{{.iov_base = &header, .iov_len = sizeof header},
                              {.iov_base = unsent_.data(), .iov_len = unsent_.size()}}};
  const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  if (sendmsg(tap, &message, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0 || errno != EAGAIN) {
    unsent_.clear();
    lost_bytes_ = 0;
  }
}

// Gives the number of bytes copied: 0 if there are none for now, or if the channel has closed.
std::size_t Channel::copy_once(int tap) {
  std::array<char, kLargestChunk> buffer;
  const ssize_t count = read(relay_end_.get(), buffer.data(), buffer.size());
  if (count <= 0) {
    if (count == 0 || (errno != EAGAIN && errno != EINTR)) relay_end_.close();
    return 0;
  }
  const auto size = static_cast<std::size_t>(count);
  const std::string_view bytes(buffer.data(), size);
  offer_to_recorder(tap, bytes);
  if (!write_all(destination_.get(), bytes)) {
    if (errno == EPIPE || is_terminal_) {
      relay_end_.close();  // the command's next write then fails, as it would without us
    } else if (!std::exchange(has_lost_output_, true)) {
      // Keep going: a full disk may clear, and closing the pipe would kill the training with SIGPIPE.
      write_to_stderr("trainpace: warning: some of the command's output is lost: " +
                      std::generic_category().message(errno) + "\n");
    }
  }
  return size;
}

void Channel::copy(int finish, int tap) {
  while (is_open()) {
    std::array<pollfd, 4> requests{{{.fd = relay_end_.get(), .events = POLLIN},
                                    {.fd = finish, .events = POLLIN},
                                    {.fd = is_pipe_ ? destination_.get() : -1, .events = 0},
                                    {.fd = unsent_.empty() ? -1 : tap, .events = POLLOUT}}};
    poll(requests.data(), requests.size(), -1);
    if (requests[1].revents != 0) break;
    if (requests[3].revents != 0) offer_to_recorder(tap, {});
    if (requests[0].revents != 0) {
      copy_once(tap);
    } else if (requests[2].revents != 0) {
      relay_end_.close();  // the destination's reader has exited, as `head` does
    }
  }
  // This exceeds any pipe's capacity. The limit stops a background writer from keeping us here forever.
  constexpr std::size_t kMostBuffered = 1U << 21U;
  for (std::size_t copied = 0; is_open() && copied < kMostBuffered;) {
    const std::size_t size = copy_once(tap);
    if (size == 0) break;
    copied += size;
  }
  pollfd room{.fd = tap, .events = POLLOUT};
  constexpr int kPatienceMilliseconds = 1500;
  if (!unsent_.empty() && poll(&room, 1, kPatienceMilliseconds) > 0) offer_to_recorder(tap, {});
}

}  // namespace trainpace::inline platform
