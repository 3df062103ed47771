// Clocks, the environment, files and the terminal of this process.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace trainpace::inline platform {

// What sets the systems apart for code that runs on both.
struct SystemTraits {
  bool is_windows = false;
  char list_separator = ':';  // as in PATH
  bool can_watch = true;      // false where only the commands that read files work
};

const SystemTraits& this_system();

// Call this first in main(). It returns the arguments in UTF-8, without the program's name.
std::vector<std::string> start_up(int count, char** arguments);

// Does not count time that the machine spends asleep.
double monotonic_seconds();
double unix_seconds();
std::string utc_time(double unix_time, const char* strftime_format);

std::int64_t own_process_id();
std::filesystem::path own_program();
std::string host_name();
std::optional<std::string> environment_variable(const char* name);
std::vector<std::string> environment_entries();  // "NAME=value"
std::optional<std::filesystem::path> user_data_folder();

// Reads at most `limit` bytes of a regular file, including those in /proc. It never blocks on a pipe.
std::optional<std::string> read_file(const std::filesystem::path& path,
                                     std::size_t limit = std::numeric_limits<std::size_t>::max());

// Returns the entries sorted. An error ends the listing early.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);

// Creates an empty file that only its owner may read. Throws std::system_error, also if it exists.
void create_private_file(const std::filesystem::path& path);
// Replaces a file atomically with a private one that holds `text`. On failure, the earlier file stays.
void replace_private_file(const std::filesystem::path& path, std::string_view text);

// A new folder that only its owner may enter, removed with its contents at the end of the scope.
class TemporaryFolder {
 public:
  TemporaryFolder();
  // Its parent must be private, since the name is known beforehand.
  explicit TemporaryFolder(std::filesystem::path path);
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// Failure is ignored: the terminal may have gone away.
void write_to_stderr(std::string_view text);

// Call this after work that is seldom done. It hands back the memory that was freed, and lets go of the pages
// of code that were read in. Schedulers such as Slurm may count both against the job.
void release_unused_memory();

enum class StandardStream : std::uint8_t { output, error };

struct TerminalTraits {
  int columns = 0;  // columns and rows are 0 if unknown
  int rows = 0;
  bool takes_escapes = true;
  bool takes_unicode = true;
};

// Returns nothing if the stream is not a terminal.
std::optional<TerminalTraits> terminal_of(StandardStream stream);

// Waits for Ctrl-C or a similar signal, up to the timeout. After the first call, such signals no longer end
// this process.
bool wait_for_stop_request(double timeout_seconds);

}  // namespace trainpace::inline platform
