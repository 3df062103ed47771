#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <set>
#include <thread>

#include "platform/system.hpp"
#include "record/recording_file.hpp"
#include "record/schema.hpp"

namespace trainpace::inline record {
namespace {

namespace fs = std::filesystem;

void require(bool holds, const char* what) {
  if (!holds) throw SQLite::Exception(fmt::format("its {} are inconsistent", what));
}

std::set<std::string> columns_of(Database& database, const char* table) {
  std::set<std::string> columns;
  Statement query(database, fmt::format("SELECT name FROM pragma_table_info('{}')", table));
  while (query.executeStep()) columns.insert(query.getColumn(0).getString());
  return columns;
}

// Calls `use(key, row)` in order. The key is the row's id, or that of its parent row.
template <typename Row>
void select_rows(Database& database, const char* table, const char* key_column, auto use) {
  std::string sql = key_column;
  const std::set<std::string> present = columns_of(database, table);
  if (present.empty()) return;
  const Row blank{};
  visit_columns(blank, [&](const char* name, const auto&) {
    sql += present.contains(name) ? fmt::format(", [{}]", name) : ", NULL";
  });
  for_each_row(database, table, sql, [&](RowReader values) {
    std::size_t key = 0;
    Row row{};
    values.read(key);
    visit_columns(row, [&](const char*, auto& value) { values.read(value); });
    use(key, row);
  });
}

template <typename Row>
std::vector<Row> read_rows(Database& database, const char* table) {
  std::vector<Row> rows;
  select_rows<Row>(database, table, "id", [&](std::size_t id, Row& row) {
    require(id == rows.size(), table);
    rows.push_back(std::move(row));
  });
  visit_children<Row>([&]<typename Child>(const char* name, std::vector<Child> Row::* children) {
    select_rows<Child>(database, name, "owner", [&](std::size_t owner, const Child& child) {
      require(owner < rows.size(), name);
      std::vector<Child>& own = rows[owner].*children;
      if (own.empty() && owner > 0) own.reserve((rows[owner - 1].*children).size());
      own.push_back(child);
    });
  });
  return rows;
}

bool is_time(double seconds) { return std::isfinite(seconds) && std::abs(seconds) < 1e10; }

bool is_span(Span span) { return is_time(span.start) && is_time(span.end) && span.start <= span.end; }

void check_gpu_samples(const Recording& recording) {
  const auto is_known = [&](const auto& row) { return row.device < recording.gpus.size(); };
  for (const GpuSample& sample : recording.gpu_samples) {
    require(is_time(sample.time) && std::ranges::all_of(sample.readings, is_known) &&
                std::ranges::all_of(sample.clients, is_known),
            "GPU samples");
    for (const GpuClient& client : sample.clients)
      require(!client.process || *client.process < recording.processes.size(), "GPU samples");
  }
}

// Everything downstream indexes by these ids, and sorts by these times, without checking.
void check_consistency(const Recording& recording) {
  const std::size_t processes = recording.processes.size();
  require(is_time(recording.header.recorded_until) && std::ranges::all_of(recording.pauses, is_span),
          "times");
  for (Id id = 0; id < processes; ++id) {
    require(recording.processes[id].parent == kNoId || recording.processes[id].parent < id, "processes");
  }
  for (Id id = 0; id < recording.stack_nodes.size(); ++id) {
    const StackNode& node = recording.stack_nodes[id];
    require((node.caller == kNoId || node.caller < id) && node.frame < recording.frames.size(), "stacks");
  }
  for (const StackBucket& bucket : recording.buckets) {
    require(is_span(bucket.span), "buckets");
    for (const StackTime& time : bucket.times) {
      require(time.process < processes && time.stack < recording.stack_nodes.size() && is_time(time.seconds),
              "buckets");
    }
  }
  for (const HostSample& sample : recording.host_samples) {
    require(is_time(sample.time), "samples");
    for (const ProcessSample& process : sample.processes) require(process.process < processes, "samples");
    for (const StorageWait& wait : sample.storage_waits)
      require(wait.process < processes && wait.mount < recording.mounts.size(), "samples");
  }
  check_gpu_samples(recording);
  for (const PastStep& past : recording.past_steps)
    require(is_span(past.span) && past.steps > 0, "past steps");
  for (const Counter& counter : recording.counters)
    require(counter.process == kNoId || counter.process < processes, "counters");
  for (const CounterPoint& point : recording.points) {
    require(point.counter < recording.counters.size() && is_time(point.time), "points");
  }
}

Recording read_recording(Database database, const fs::path& path) {
  // A run that goes on waits with its next save, so that all tables are of one moment.
  database.exec("BEGIN");
  if (const std::int64_t version = database.execAndGet("PRAGMA user_version").getInt64();
      version > kFormatVersion) {
    throw BadRecording(fmt::format("{} has format {}, and this trainpace reads up to {}; upgrade trainpace",
                                   path.string(), version, kFormatVersion));
  }
  const auto headers = read_rows<RunHeader>(database, "header");
  if (headers.empty()) throw BadRecording(fmt::format("{} holds no samples yet", path.string()));
  Recording recording{.header = headers.front()};
  visit_tables([&]<typename Row>(const char* name, TableGrowth, std::vector<Row> Recording::* member) {
    recording.*member = read_rows<Row>(database, name);
  });
  check_consistency(recording);
  return recording;
}

// Opening a copy for writing rolls back its journal. This also works on file systems without locks.
Database recovered_copy(const fs::path& path) {
  const TemporaryFolder folder;
  const fs::path copy = folder.path() / "copy";
  const fs::path journal = folder.path() / "copy-journal";
  fs::copy_file(path, copy);
  std::error_code ignored;
  fs::copy_file(path.string() + "-journal", journal, ignored);
  for (const fs::path& file : {copy, journal}) {
    fs::permissions(file, fs::perms::owner_write, fs::perm_options::add, ignored);
  }
  return snapshot_of(open_database(copy, Access::write));
}

}  // namespace

// The application id is at offset 68 of SQLite's file header.
bool is_recording_header(std::string_view head) {
  return head.starts_with("SQLite format 3") && head.size() >= kRecordingHeaderBytes &&
         head.substr(0, kRecordingHeaderBytes).ends_with("TPCE");
}

bool looks_like_recording(const fs::path& path) {
  return is_recording_header(read_file(path, kRecordingHeaderBytes).value_or(""));
}

Recording load_recording(const fs::path& path) {
  constexpr int kAttempts = 4;
  for (int attempt = 1;; ++attempt) {
    try {
      return read_recording(
          attempt == 1 ? open_database(path, Access::read) : recovered_copy(fs::canonical(path)), path);
    } catch (const SQLite::Exception& error) {
      if (attempt == kAttempts)
        throw BadRecording(fmt::format("{} is damaged: {}", path.string(), error.what()));
    } catch (const std::system_error& error) {
      throw BadRecording(fmt::format("cannot read {}: {}", path.string(), error.code().message()));
    }
    // Without locks, we may have copied the file in mid-write.
    if (attempt > 1) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

}  // namespace trainpace::inline record
