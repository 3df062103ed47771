#include <algorithm>
#include <deque>
#include <future>
#include <thread>

#include "import/inputs.hpp"
#include "platform/system.hpp"
#include "privacy/secrets.hpp"
#include "record/recording_file.hpp"

namespace trainpace::inline importing {
namespace {

// SQLite needs a file, and this input is a pipe.
void read_through_a_copy(Source& source, Imported& imported) {
  const TemporaryFolder folder;
  imported.inputs.pop_back();
  import_recording(source.copy_into(folder.path()), imported);
}

struct ReadRecording {
  std::vector<Run> runs;
  std::string host_name;
  std::vector<std::string> texts;  // that may hold names to be masked
};

ReadRecording read_recording_at(const std::filesystem::path& path, bool coarsens_further_nodes) {
  Recording recording = load_recording(path);
  mask_secrets(recording);
  ReadRecording read{.host_name = recording.header.host_name};
  for (const Frame& frame : recording.frames) read.texts.push_back(frame.file);
  for (const ProcessSlot& process : recording.processes) read.texts.push_back(process.command);
  for (const Variable& entry : recording.set_up) read.texts.push_back(entry.name + "=" + entry.value);
  read.runs = RunGatherer::runs_of(std::move(recording), coarsens_further_nodes);
  return read;
}

void take_in(ReadRecording read, Imported& imported) {
  if (TextMask* const mask = imported.mask) {
    mask->learn_host(read.host_name);
    for (const std::string& text : read.texts) mask->learn(text);
  }
  imported.recorded.add(std::move(read.runs));
}

}  // namespace

void import_recording(const std::filesystem::path& path, Imported& imported) {
  take_in(read_recording_at(path, imported.recorded.room_for_whole_nodes() == 0), imported);
}

std::vector<std::string> import_recordings(const std::vector<std::filesystem::path>& paths,
                                           Imported& imported) {
  // Each reader holds a whole recording in memory.
  const std::size_t most_readers = std::clamp(std::thread::hardware_concurrency(), 1U, 4U);
  std::vector<std::string> failures;
  std::deque<std::future<ReadRecording>> readers;
  for (auto next = paths.begin(); next != paths.end() || !readers.empty(); readers.pop_front()) {
    // No more are begun than there is room for, so that which are kept whole does not depend on the cores.
    const std::size_t room = imported.recorded.room_for_whole_nodes();
    const bool is_coarse = room == 0;
    for (; next != paths.end() && readers.size() < (is_coarse ? most_readers : std::min(room, most_readers));
         ++next)
      readers.push_back(
          std::async(std::launch::async | std::launch::deferred, read_recording_at, *next, is_coarse));
    try {
      take_in(readers.front().get(), imported);
    } catch (const BadRecording& error) {
      failures.emplace_back(error.what());
    }
  }
  return failures;
}

Importer recording_importer() {
  return {.accepts = [](Source& source) { return is_recording_header(source.head()); },
          .read = read_through_a_copy};
}

}  // namespace trainpace::inline importing
