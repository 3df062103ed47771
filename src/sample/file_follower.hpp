// Follows what a job adds to one of its files, as `tail -f` does.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "platform/shared_file.hpp"
#include "read/console_lines.hpp"
#include "read/files/event_file.hpp"
#include "sample/console_source.hpp"
#include "sample/written_files.hpp"

namespace trainpace {

class FileFollower {
 public:
  // `origin` is the Unix time at which the recording's clock began.
  FileFollower(const WrittenFile& file, ConsoleSource& console, double origin);
  ~FileFollower() = default;
  FileFollower(const FileFollower&) = delete;
  FileFollower& operator=(const FileFollower&) = delete;

  void poll(double now);

 private:
  void take_text(std::string_view bytes, double now);

  SharedFile file_;
  std::int64_t offset_ = 0;
  ConsoleLines lines_;
  std::optional<EventReader> events_;
  std::optional<double> last_growth_;
};

}  // namespace trainpace
