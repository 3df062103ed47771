#include <fmt/core.h>

#include <random>

#include "support/matchers.hpp"
#include "support/simulation.hpp"

namespace trainpace {
namespace {

TEST(GradualSlowdown, NamesTheFunctionWhoseCostGrew) {
  Simulation run;
  run.train(30, 0.05, [&] { run.spend(in_loop(56) + user("running_mean", 90), 0.0003 * run.step); });
  const Report report = run.report();
  ASSERT_THAT(finding_ids(report), are("gradual-slowdown"));
  EXPECT_EQ(report.findings[0].location.value().function, "running_mean");
  EXPECT_NEAR(report.pace.seconds_per_step.value(), 0.05 + 0.0003 * run.step, 0.015);
}

TEST(GradualSlowdown, IsSeenThroughAMachineWhoseSpeedChanges) {
  Simulation run;
  while (run.now() < 24) {
    const double slowness = (run.now() > 4 && run.now() < 7) || (run.now() > 14 && run.now() < 22) ? 1.7 : 1;
    run.spend(in_loop(56) + user("running_mean", 90), 0.0001 * run.step * slowness);
    run.train(0.001, 0.03 * slowness);
  }
  EXPECT_THAT(finding_ids(run.report()), are("gradual-slowdown"));
}

TEST(GradualSlowdown, IsNotOneHiccupAfterASlightDrift) {
  for (const int steps_after : {1, 3, 6}) {
    Simulation run;
    run.train(13, 0.05);
    for (int step = 0; step < 50; ++step) run.train(0.001, 0.05 + (0.0002 * step));
    run.spend(in_loop(56) + user("load", 90), 0.3);
    for (int step = 0; step < steps_after; ++step) run.train(0.001, 0.06);
    EXPECT_THAT(finding_ids(run.report()), testing::IsEmpty()) << steps_after;
  }
}

TEST(GradualSlowdown, LeadsTheOverheadThatItCauses) {
  Simulation run;
  run.train(30, 0.02, [&] { run.spend(in_loop(56) + user("log_metrics", 90), 0.0005 * run.step); });
  EXPECT_THAT(finding_ids(run.report()), are("gradual-slowdown", "logging-overhead"));
}

void sorted_epochs(Simulation& run, int steps, double growth_per_epoch) {
  run.total_steps = 100;
  for (int done = 0; done < steps; ++done) {
    const int epoch = done / 100;
    run.step = done % 100;
    run.label = fmt::format("Epoch {}:", epoch);
    run.spend(in_loop(56) + user("rebuild", 90), growth_per_epoch * epoch);
    run.compute(0.02 + 0.002 * run.step);
    run.end_step();
  }
}

TEST(GradualSlowdown, SortedDataIsNeverBlamedWhereverTheRunStops) {
  for (int steps = 80; steps < 700; steps += 13) {
    Simulation run;
    sorted_epochs(run, steps, 0);
    const Status status = run.report().status;
    EXPECT_NE(status, Status::problem) << steps;
    EXPECT_TRUE(steps < 150 || status == Status::healthy) << steps;
  }
}

TEST(GradualSlowdown, SortedDataIsNotBlamedJustAfterAnEpochHasEnded) {
  for (const int last_step : {100, 200}) {
    for (int steps = last_step - 2; steps < last_step + 30; ++steps) {
      Simulation run;
      sorted_epochs(run, steps, 0);
      EXPECT_NE(run.report().status, Status::problem) << steps;
    }
  }
}

TEST(GradualSlowdown, IsCertainOnceTheNextEpochIsSlowToo) {
  Simulation run;
  run.total_steps = 100;
  for (int done = 0; done < 150; ++done) {
    run.step = done % 100;
    run.label = fmt::format("Epoch {}:", done / 100);
    run.compute(0.02 + 0.002 * done);
    run.end_step();
  }
  const Report report = run.report();
  ASSERT_THAT(finding_ids(report), are("gradual-slowdown"));
  EXPECT_EQ(report.status, Status::problem);
}

TEST(GradualSlowdown, IsSeenBeneathSortedData) {
  Simulation run;
  sorted_epochs(run, 650, 0.03);
  EXPECT_THAT(finding_ids(run.report()), are("gradual-slowdown"));
}

TEST(SuddenSlowdown, SaysWhenAndByHowMuchAndWhere) {
  Simulation run;
  run.train(25, 0.05, [&] {
    if (run.step >= 200) run.spend(in_loop(57) + user("penalty", 95), 0.1);
  });
  const Report report = run.report();
  ASSERT_THAT(finding_ids(report), are("sudden-slowdown"));
  EXPECT_THAT(report.summary, says("3.0× slower at step 200"));
  EXPECT_EQ(report.findings[0].location.value().function, "penalty");
  EXPECT_NEAR(report.pace.seconds_per_step.value(), 0.15, 0.001);
}

TEST(SuddenSlowdown, NamesOtherProgramsThatMovedWithIt) {
  Simulation run;
  run.train(15, 0.05);
  run.foreign_cores = 7;
  run.train(15, 0.15);
  const Report report = run.report();
  ASSERT_THAT(finding_ids(report), are("sudden-slowdown"));
  EXPECT_THAT(report.findings[0].evidence, one_says("other programs went from"));
  EXPECT_FALSE(report.findings[0].location);
}

TEST(SuddenSlowdown, ASmallEvenOneCountsOnlyOnceItHasLasted) {
  for (const double seconds : {20.0, 700.0}) {
    Simulation run;
    run.train(seconds, 0.2);
    run.train(seconds, 0.28);
    EXPECT_EQ(run.report().status, seconds > 100 ? Status::problem : Status::healthy);
  }
}

TEST(Slowdown, OneThatPassedIsNotReported) {
  Simulation run;
  for (const double step_seconds : {0.05, 0.2, 0.05}) run.train(10, step_seconds);
  EXPECT_EQ(run.report().status, Status::healthy);
}

TEST(Slowdown, UnevenStepsAreNotBlamed) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    std::lognormal_distribution length(seed % 2 == 0 ? -2.5 : -0.7, 0.7);
    Simulation run;
    while (run.now() < 25) run.train(0.001, length(random));
    EXPECT_EQ(run.report().status, Status::healthy) << seed;
  }
}

}  // namespace
}  // namespace trainpace
