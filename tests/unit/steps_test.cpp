#include <fmt/core.h>

#include "support/matchers.hpp"
#include "support/simulation.hpp"

namespace trainpace {
namespace {

std::string bar(const std::string& label, int value, int total) {
  return fmt::format("\r{} 10%|#  | {}/{} [00:01<00:02]", label, value, total);
}

std::string nested(const std::string& frame) { return "\n" + frame + "\x1b[A"; }

TEST(Steps, TheInnerOfNestedBarsCountsAndTheOuterGivesTheEpochs) {
  Simulation run;
  for (int epoch = 0; epoch < 3; ++epoch) {
    run.print(bar("", epoch, 10));
    // With leave=False, the last step is never drawn.
    for (int step = 0; step < 50; ++step) {
      run.print(nested(bar("", step, 50)));
      run.compute(0.1);
    }
  }
  const Pace pace = run.report().pace;
  EXPECT_NEAR(pace.seconds_per_step.value(), 0.1, 0.001);
  EXPECT_EQ(pace.total_steps, 50);
  EXPECT_NEAR(pace.remaining_seconds.value(), 35.1, 0.2);
}

TEST(Steps, TheTrainersUnnamedBarsAreToldApartEvenWithOneTotal) {
  Simulation run;
  run.total_steps = 200;
  run.train(25, 0.1, [&] {
    for (int batch = 0; run.step % 50 == 49 && batch <= 200; ++batch) {
      run.print(nested(bar("", batch, 200)));
      run.spend(library("transformers/trainer.py", "evaluation_loop"), 0.02);
    }
  });
  EXPECT_EQ(run.report().pace.last_step, run.step);
}

TEST(Steps, ACachingBarIsNotTrainingWithOrWithoutStacks) {
  for (const bool has_stacks : {true, false}) {
    Simulation run;
    run.has_stacks = has_stacks;
    for (int item = 0; item <= 600; ++item) {
      run.print(bar(has_stacks ? "" : "caching latents:", item, 600));
      run.spend(user("prepare", 3) + model_call(), 0.1);
    }
    EXPECT_EQ(run.report().status, Status::unknown);
    run.train(15, 0.25);
    EXPECT_NEAR(run.report().pace.seconds_per_step.value(), 0.25, 0.001);
  }
}

TEST(Steps, AResumesJumpAndItsSkippedBatchesAreStartUp) {
  Simulation run;
  run.print(bar("", 0, run.total_steps) + bar("", 5000, run.total_steps));
  run.step = 5000;
  run.spend(in_loop(50) + loader_fetch(), 12);
  run.train(15, 0.5);
  const Report report = run.report();
  EXPECT_EQ(report.status, Status::healthy);
  EXPECT_NEAR(report.pace.seconds_per_step.value(), 0.5, 0.001);
}

TEST(Steps, UnnamedBarsWithADifferentTotalEachEpochAreOneCounter) {
  Simulation run;
  for (const int total : {50, 52, 49, 50}) {
    run.total_steps = total;
    for (run.step = 0; run.step < total;) run.train(0.01, 0.1);
  }
  EXPECT_EQ(run.report().basis.steps, 200);
}

TEST(Steps, LinesThatRestartEachEpochKeepTheirPace) {
  Simulation run;
  for (int epoch = 1; epoch <= 4; ++epoch) {
    for (int step = 0; step < 40; ++step) {
      run.compute(0.1);
      if (step % 10 == 0) run.print(fmt::format("Epoch {}/10 step {}/40 loss 0.5\n", epoch, step));
    }
  }
  const Pace pace = run.report().pace;
  EXPECT_NEAR(pace.seconds_per_step.value(), 0.1, 0.001);
  EXPECT_NEAR(pace.remaining_seconds.value(), 25, 0.2);
}

TEST(Steps, AnEpochsEndIsNotPassedOffAsTheRunsEnd) {
  Simulation run;
  run.label = "Epoch 0:";
  run.total_steps = 1000;
  run.train(15, 0.1);
  EXPECT_FALSE(run.report().pace.remaining_seconds);
  EXPECT_NEAR(run.report().pace.epoch_remaining_seconds.value(), 85, 0.2);
  run.recording.command.push_back({"trainer.max_epochs=3"});
  EXPECT_NEAR(run.report().pace.remaining_seconds.value(), 285, 0.2);
}

TEST(Steps, AGlobalCounterUnderEpochLinesCountsTheWholeRun) {
  Simulation run;
  run.label = "steps:";
  run.total_steps = 1000;
  run.train(1, 0.1);
  run.print("\nepoch 1/10\n");
  run.train(14, 0.1);
  EXPECT_NEAR(run.report().pace.remaining_seconds.value(), 85, 0.5);
}

TEST(Steps, AnOuterBarCountsBeforeItHasMoved) {
  Simulation run;
  run.print(bar("", 0, 10));
  for (int step = 0; step <= 150; ++step) {
    run.print(nested(bar("batches", step, 1000)));
    run.compute(0.1);
  }
  EXPECT_NEAR(run.report().pace.remaining_seconds.value(), 985, 0.5);
}

TEST(Steps, ALabelMayChangeAndValidationLinesMayShareIt) {
  Simulation run;
  for (int step = 1; step <= 150; ++step) {
    run.compute(0.1);
    run.print(fmt::format("{} Dec 25 step {} loss 1\n", step < 100 ? "Fri" : "Sat", step));
    if (step % 40 == 0) run.print("Fri Dec 25 step 1 val_loss 2\nFri Dec 25 step 2 val_loss 2\n");
  }
  const Pace pace = run.report().pace;
  EXPECT_EQ(pace.last_step, 150);
  EXPECT_NEAR(pace.seconds_per_step.value(), 0.1, 0.001);
}

TEST(Steps, ACounterOfSamplesIsSaidToBeOne) {
  Simulation run;
  for (int batch = 0; batch < 150; ++batch) {
    run.compute(0.1);
    run.print(fmt::format("Train Epoch: 1 [{}/60000 (1%)]\tLoss: 0.5\n", 64 * batch));
  }
  EXPECT_THAT(run.report().notes, one_says("counts samples"));
}

TEST(Steps, CyclesInTheStacksCountOnlyIfTheyWereSeenClearly) {
  for (const bool is_clear : {true, false}) {
    Simulation run;
    run.recording.counters.push_back({.kind = CounterKind::stack_cycle, .process = Simulation::kTrainer});
    for (int cycle = 1; cycle <= 150; ++cycle) {
      run.compute(0.1);
      run.recording.points.push_back(
          {.time = run.now(), .value = cycle, .advanced = cycle, .updates = is_clear ? cycle : cycle / 2});
    }
    const Report report = run.report();
    EXPECT_EQ(report.status, Status::healthy);
    EXPECT_EQ(report.pace.seconds_per_step.has_value(), is_clear);
    EXPECT_THAT(report.notes, one_says(is_clear ? "counted in its stacks" : "Steps were not visible"));
  }
}

TEST(Steps, ALineAboveEachBarNamesItsEpochAndOneBelowDoesNot) {
  for (const bool is_above : {true, false}) {
    Simulation run;
    for (int epoch = 1; epoch <= 3; ++epoch) {
      if (is_above) run.print(fmt::format("\nEpoch {}/9\n", epoch));
      for (int step = 1; step <= (epoch < 3 ? 50 : 20); ++step) {
        run.compute(0.1);
        run.print(bar("", step, 50));
      }
      if (!is_above && epoch < 3) run.print(fmt::format("\nEpoch {}/9\n", epoch));
    }
    EXPECT_EQ(run.report().pace.epoch, is_above ? std::optional<std::int64_t>(3) : std::nullopt);
  }
}

}  // namespace
}  // namespace trainpace
