// A recording on disk: one SQLite file, which may be read while it is being written.
#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <stdexcept>
#include <string>

#include "record/database.hpp"
#include "record/recording.hpp"

namespace trainpace::inline record {

// What has changed in a recording since it was last saved.
struct Changes {
  Recording rows;
  std::map<std::string, std::size_t>
      first_ids;  // of the tables that have changed; rows from there on are replaced
};

class ChangeTracker {
 public:
  Changes take(const Recording& recording);
  void note_thinning() { thinned_ = true; }

 private:
  std::map<std::string, std::size_t> saved_rows_;
  Recording saved_;  // only the tables that are rewritten
  bool thinned_ = false;
};

inline constexpr std::string_view kDraftExtension = ".draft";

// Makes the folder if need be. An earlier file of that name is kept as NAME.old.
Database create_recording_file(const std::filesystem::path& path, const RunHeader& header = {});

// In one transaction. After a busy error, the same changes may be saved again.
void save_changes(Database& database, const Changes& changes);

// The message names the file and the cause.
class BadRecording : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline constexpr std::size_t kRecordingHeaderBytes = 72;

bool is_recording_header(std::string_view head);
bool looks_like_recording(const std::filesystem::path& path);

// Never changes the file, even one whose writer was killed in mid-write.
Recording load_recording(const std::filesystem::path& path);

}  // namespace trainpace::inline record
