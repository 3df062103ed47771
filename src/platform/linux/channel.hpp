// Carries one of the command's output streams to where it would have gone, with a copy for the recorder.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "platform/linux/descriptor.hpp"

namespace trainpace::inline platform {

// This header starts each message on the tap, the socket that carries output to the recorder.
struct TapHeader {
  double monotonic_time;
  std::int64_t lost_bytes;
  std::int32_t stream;
  std::int32_t on_stderr;
};

inline constexpr std::size_t kLargestChunk = 65536;

class Channel {
 public:
  // Makes one channel for stdout and one for stderr. If they are the same file they share one, which keeps
  // their order. A closed stream gets none.
  static std::vector<Channel> for_standard_streams();

  // Call this in the command's process, before exec.
  void become_standard_streams() const;
  void close_command_end() { command_end_.close(); }
  void close_relay_end() { relay_end_.close(); }
  [[nodiscard]] bool is_open() const { return relay_end_.is_open(); }
  [[nodiscard]] bool leads_to_pipe() const { return is_pipe_; }
  [[nodiscard]] bool leads_to_terminal() const { return is_terminal_; }

  [[nodiscard]] bool has_lost_output() const { return has_lost_output_; }

  // Copies until the last writer closes, or until `finish` becomes readable and the pending output is
  // drained. It waits for `tap` only at the very end. Either descriptor may be -1.
  void copy(int finish, int tap);
  void copy_window_size() const;
  // Whether the command has written something that has not been picked up yet.
  [[nodiscard]] bool has_unread_output() const;

 private:
  explicit Channel(std::vector<int> streams);
  bool open_terminal();
  std::size_t copy_once(int tap);
  void offer_to_recorder(int tap, std::string_view bytes);

  std::vector<int> streams_;
  Descriptor destination_;
  Descriptor relay_end_;
  Descriptor command_end_;
  bool is_terminal_ = false;
  bool is_pipe_ = false;
  bool has_lost_output_ = false;
  std::int64_t lost_bytes_ = 0;
  std::string unsent_;
  double unsent_time_ = 0;
};

}  // namespace trainpace::inline platform
