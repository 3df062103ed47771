#include <fmt/core.h>

#include <cmath>
#include <map>

#include "import/recording/derive.hpp"
#include "platform/system.hpp"
#include "record/recording_file.hpp"
#include "record/thinning.hpp"
#include "support/matchers.hpp"
#include "support/simulation.hpp"
#include "verdict/diagnose.hpp"

namespace trainpace {
namespace {

namespace fs = std::filesystem;

class RecordingFile : public testing::Test {
 public:
  void save() { save_changes(database, tracker.take(run.finish({.code = 3}))); }

  TemporaryFolder folder;
  fs::path path = folder.path() / "a run.trainpace";
  Database database = create_recording_file(path);
  ChangeTracker tracker;
  Simulation run;
};

TEST_F(RecordingFile, ReadsBackWhatWasSavedInSeveralParts) {
  run.set_calls(run.add_worker(), worker_fetch());
  run.recording.environment.push_back({.name = "A'; DROP TABLE frames", .value = "\xff"});
  run.use_gpu(run.add_gpu(), 90);
  run.recording.mounts = {{.path = "/data", .type = "nfs4"}};
  run.recording.past_steps = {{.span = {.start = -9, .end = -1}, .steps = 4, .step = 7}};
  run.amend_host = [](HostSample& sample) {
    sample.storage_waits = {{.seconds = sample.time / 2}};
    sample.neighbours = {{.name = "ffmpeg", .pid = 7, .cores = 2}};
  };
  for (int part = 0; part < 4; ++part) {
    run.train(60, 0.5);
    run.print("\nValueError: no\n");
    run.recording.pauses.push_back({.start = run.now(), .end = run.now()});
    if (part == 2) {
      thin(run.finish());
      tracker.note_thinning();
    }
    save();
    EXPECT_TRUE(load_recording(path) == run.recording) << part;
  }
}

TEST_F(RecordingFile, WritesOnlyTheTablesThatHaveChangedEvenIfTheyShrank) {
  run.train(10, 0.1);
  run.recording.pauses.push_back({.start = 1, .end = 2});
  save();
  EXPECT_TRUE(tracker.take(run.recording).first_ids.empty());
  run.recording.pauses.clear();
  run.recording.processes.front().name = "renamed";
  const Changes changes = tracker.take(run.recording);
  EXPECT_EQ(changes.first_ids, (std::map<std::string, std::size_t>{{"pauses", 0}, {"processes", 0}}));
  save_changes(database, changes);
  EXPECT_TRUE(load_recording(path) == run.recording);
}

TEST_F(RecordingFile, OpensWholeWithoutAColumnThatWasAddedLater) {
  run.train(10, 0.1);
  save();
  database.exec("ALTER TABLE processes DROP COLUMN program; ALTER TABLE host_samples DROP COLUMN \"window\"");
  EXPECT_TRUE(load_recording(path) == run.recording);
}

// The fixture never changes. A migration has to say here where each of its cells has gone.
TEST_F(RecordingFile, EveryCellOfFormat1IsRead) {
  const fs::path released = folder.path() / "released";
  fs::copy_file(fs::path(TRAINPACE_FIXTURES) / "format-1.trainpace", released);
  save_changes(database, tracker.take(load_recording(released)));
  Statement attach(database, "ATTACH ? AS released");
  attach.bind(1, released.string());
  attach.exec();
  std::map<std::string, std::string> columns;
  Statement tables(database,
                   "SELECT t.name, group_concat('[' || c.name || ']') FROM released.sqlite_master t, "
                   "pragma_table_info(t.name, 'released') c GROUP BY t.name");
  while (tables.executeStep()) columns[tables.getColumn(0).getString()] = tables.getColumn(1).getString();
  EXPECT_EQ(columns.size(), 25);
  for (const auto& [table, names] : columns) {
    EXPECT_EQ(database
                  .execAndGet(fmt::format(
                      "SELECT count(*) FROM (SELECT {1} FROM released.{0} EXCEPT SELECT {1} FROM main.{0})",
                      table, names))
                  .getInt(),
              0)
        << table;
  }
}

TEST(Format1, GivesItsVerdict) {
  const Report report =
      diagnose(derive_run(load_recording(fs::path(TRAINPACE_FIXTURES) / "format-1.trainpace")));
  EXPECT_THAT(finding_ids(report), testing::IsSupersetOf({"cpu-fallback", "straggler"}));
  EXPECT_EQ(report.pace.last_step, 50);
  EXPECT_NEAR(report.pace.seconds_per_step.value(), 0.31, 0.02);
}

TEST_F(RecordingFile, KeepsALossOfNaN) {
  run.print("step 1 loss nan\n");
  save();
  EXPECT_TRUE(std::isnan(load_recording(path).points.at(0).loss.value()));
}

TEST_F(RecordingFile, IsRecoveredInPrivateAfterAKillInMidWrite) {
  run.train(60, 0.1);
  save();
  database.exec("PRAGMA cache_size = 1; BEGIN; UPDATE stack_times SET seconds = 999.5; DELETE FROM points");
  const fs::path left = folder.path() / "killed";
  fs::copy_file(path, left);
  fs::copy_file(path.string() + "-journal", left.string() + "-journal");
  const auto before = read_file(left);
  EXPECT_TRUE(load_recording(left) == run.recording);
  EXPECT_TRUE(read_file(left) == before);
}

TEST_F(RecordingFile, ACutOneIsRefusedByName) {
  run.train(20, 0.1);
  save();
  fs::resize_file(path, fs::file_size(path) / 2);
  EXPECT_THAT([&] { load_recording(path); },
              testing::ThrowsMessage<BadRecording>(says("a run.trainpace is damaged")));
}

TEST_F(RecordingFile, BadIdsAreRefused) {
  run.train(1, 0.1);
  save();
  database.exec("UPDATE stack_nodes SET caller = id");
  EXPECT_THAT([&] { load_recording(path); },
              testing::ThrowsMessage<BadRecording>(says("stacks are inconsistent")));
}

TEST_F(RecordingFile, ANewerFormatAsksForAnUpgrade) {
  save();
  database.exec("PRAGMA user_version = 99");
  EXPECT_THAT([&] { load_recording(path); }, testing::ThrowsMessage<BadRecording>(says("upgrade")));
}

TEST_F(RecordingFile, AnEarlierOneOfTheSameNameIsKept) {
  save();
  database = snapshot_of(std::move(database));  // Windows renames no file that is open
  create_recording_file(path);
  EXPECT_TRUE(load_recording(path.string() + ".old") == run.recording);
}

TEST(Thinning, SparesASpikeOfStepTimeAndOfMemory) {
  Simulation run;
  run.add_gpu();
  GpuReading& gpu = run.use_gpu(0, 99);
  run.train(5000, 1);
  gpu.memory_used_mib = 20'000;
  run.train(1, 4);
  gpu.memory_used_mib = 9000;
  run.train(5000, 1);
  thin(run.finish());
  const auto thinned = derive_run(run.recording);
  EXPECT_LT(thinned.progress.intervals.size(), 2000U);
  EXPECT_TRUE(std::ranges::any_of(thinned.progress.intervals, [](const StepInterval& interval) {
    return interval.span.seconds() / interval.steps > 3.9;
  }));
  EXPECT_TRUE(std::ranges::any_of(run.recording.gpu_samples, [](const GpuSample& sample) {
    return sample.readings[0].memory_used_mib == 20'000;
  }));
}

TEST(Thinning, BoundsALongRunAndKeepsItsVerdict) {
  Simulation run;
  const auto load = [&] { run.spend(in_loop(50) + loader_fetch() + user("warp", 1 + run.step % 400), 2); };
  run.train(30'000, 3, load);
  run.spend(in_loop(58) + user("wait_for_lock", 777), 900, 0);
  run.train(30'000, 3, load);
  const Report whole = run.report();
  thin(run.recording);
  const Report thinned = diagnose(derive_run(run.recording));

  EXPECT_LT(run.recording.buckets.size() + run.recording.host_samples.size() + run.recording.points.size(),
            5000U);
  EXPECT_THAT(finding_ids(thinned), are("input-bound", "stall"));
  EXPECT_NEAR(thinned.time_shares.value()[Phase::data], whole.time_shares.value()[Phase::data], 0.005);
  EXPECT_NEAR(thinned.pace.seconds_per_step.value(), 5, 0.01);
}

}  // namespace
}  // namespace trainpace
