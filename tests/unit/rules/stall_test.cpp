#include <fmt/core.h>

#include "monitor/announcer.hpp"
#include "support/matchers.hpp"
#include "support/simulation.hpp"

namespace trainpace {
namespace {

Calls hang() { return in_loop(58) + user("wait_for_lock", 77); }

Report with_gap(double step_seconds, const Calls& calls, double seconds, double cores) {
  Simulation run;
  run.train(std::max(15.0, 10 * step_seconds), step_seconds);
  run.spend(calls, seconds, cores);
  run.train(5, step_seconds);
  return run.report();
}

TEST(Stall, CountsAlsoIfTheRunRecovers) {
  const Report report = with_gap(0.9, hang(), 20, 0);
  ASSERT_THAT(finding_ids(report), are("stall"));
  EXPECT_THAT(report.summary, says("wait_for_lock (train.py:77), then went on"));
  EXPECT_NEAR(report.pace.seconds_per_step.value(), 0.9, 0.01);
}

TEST(Stall, AShorterGapIsNone) { EXPECT_THAT(finding_ids(with_gap(0.1, hang(), 15, 0)), are()); }

TEST(Stall, TheLimitScalesWithTheStep) {
  EXPECT_THAT(finding_ids(with_gap(10, hang(), 60, 0)), are());
  EXPECT_THAT(finding_ids(with_gap(10, hang(), 120, 0)), are("stall"));
}

TEST(Stall, TheLimitScalesWithHowRarelyTheBarRedraws) {
  Simulation run;
  for (int step = 20; step <= 200; step += 20) {
    run.print(fmt::format("\r  1%|# | {}/1000 [00:01<00:01]", step));
    run.spend(in_loop(54), step == 100 ? 30 : 18, 0);
  }
  EXPECT_THAT(finding_ids(run.report()), are());
}

TEST(Stall, WorkIsNoStall) {
  EXPECT_THAT(finding_ids(with_gap(0.1, in_loop(60) + user("validate", 70) + model_call(), 300, 1)), are());
  const Report report = with_gap(0.1, in_loop(60) + user("cluster", 70), 60, 1);
  EXPECT_THAT(finding_ids(report), are());
  EXPECT_THAT(report.notes, one_says("the run was working, in cluster"));
}

TEST(Stall, ValidationGetsLongerUnlessItWaitsForALock) {
  EXPECT_THAT(finding_ids(with_gap(0.1, in_loop(60) + user("validate", 70, "device.run(batch)"), 25, 0)),
              are());
  EXPECT_THAT(finding_ids(with_gap(0.1, in_loop(60) + user("validate", 70, "with self.lock:"), 25, 0)),
              are("stall"));
}

TEST(Stall, AHungWorkerIsNamedAndIsNotSlowLoading) {
  Simulation run;
  const Id worker = run.add_worker();
  run.train(15, 0.1);
  run.set_calls(worker, worker_fetch() + user("__getitem__", 33), 0);
  run.spend(in_loop(50) + loader_wait(), 40, 0);
  const Report report = run.report();
  ASSERT_THAT(finding_ids(report), are("stall"));
  EXPECT_EQ(report.findings[0].location.value().line, 33);
}

TEST(Stall, ASpinningWaitTakesLongerToCall) {
  for (const double seconds : {30.0, 70.0}) {
    Simulation run;
    run.train(15, 0.1);
    run.spend(in_loop(52) + library("torch/distributed/distributed_c10d.py", "barrier"), seconds);
    EXPECT_EQ(run.report().findings.at(0).confidence,
              seconds > 60 ? Confidence::likely : Confidence::possible);
  }
}

TEST(Stall, TimeSpentStoppedIsLeftOut) {
  Simulation run;
  run.train(10, 0.1);
  run.recording.pauses.push_back({.start = run.now(), .end = run.now() + 600});
  run.spend({}, 600, 0);
  run.train(10, 0.1);
  const Report report = run.report();
  EXPECT_EQ(report.status, Status::healthy);
  EXPECT_THAT(report.notes, one_says("stopped for 10 min"));
}

TEST(Stall, WaitingAfterTheLastStepIsNone) {
  Simulation run;
  run.total_steps = 150;
  while (run.step < 150) run.train(0.01, 0.1);
  run.spend(user("<module>", 100) + user("upload", 5), 60, 0);
  EXPECT_EQ(run.report().status, Status::healthy);
}

TEST(Stall, AFullBarIsNotTheEndWhileTheLoopGoesOn) {
  Simulation run;
  run.total_steps = 150;
  while (run.step < 150) run.train(0.01, 0.1);
  run.spend(hang(), 30, 0);
  EXPECT_THAT(finding_ids(run.report({.code = 0})), are("stall"));
}

TEST(Stall, IsAnnouncedOnceInOneLineWhileItLasts) {
  Simulation run;
  Announcer announcer;
  run.train(5, 0.1);
  std::vector<std::string> said;
  while (run.now() < 100) {
    run.spend(hang(), 1, 0);
    const std::string text = announcer.is_due(run.finish()) ? announcer.look(run.recording).lines : "";
    if (text.empty()) continue;
    said.push_back(text);
    EXPECT_LT(run.now(), 28);
  }
  ASSERT_THAT(said, are(says("wait_for_lock")));
  EXPECT_EQ(std::ranges::count(said[0], '\n'), 1);
}

}  // namespace
}  // namespace trainpace
