#include <fmt/core.h>

#include "support/pasted.hpp"

namespace trainpace {
namespace {

// Frames of one bar, from the seconds that each step takes.
std::string bar_of(int steps, int stride, const std::function<double(int)>& seconds,
                   const std::function<std::string(int)>& after = {}) {
  std::string text;
  double elapsed = 0;
  for (int step = 1; step <= steps; ++step) {
    elapsed += seconds(step);
    if (step % stride == 0)
      text += frame("steps", step, 2 * steps, elapsed) + "\n" + (after ? after(step) : "");
  }
  return text;
}

std::string meter(int step, double time, double data) {
  return fmt::format("Epoch [1][{}/5000] time: {:.3f}, data_time: {:.3f}", step, time, data);
}

TEST(LoggedPace, AnAverageThatHidesWorseIsNamed) {
  for (const int stride : {10, 400}) {
    const Report report = explain(bar_of(2000, stride, [](int step) { return step > 1200 ? 9 : 3; }));
    EXPECT_THAT(blames(report), are("sudden-slowdown likely"));
    EXPECT_THAT(report.pace.seconds_per_step, about(9));
    EXPECT_THAT(report.pace.reported_seconds_per_step, about(5.4));
    EXPECT_THAT(report.pace.remaining_seconds, about(2000 * 9));
    EXPECT_THAT(report.notes, one_says("hides worse"));
  }
}

TEST(LoggedPace, ASteadyRiseIsGradual) {
  for (const int stride : {10, 500})
    EXPECT_THAT(blames(explain(bar_of(2000, stride, [](int step) { return 1 + (step / 700.0); }))),
                are("gradual-slowdown likely"));
}

TEST(LoggedPace, ASlowStartIsNoFault) {
  const Report report = explain(bar_of(100, 1, [](int step) { return step == 1 ? 400 : 2; }));
  EXPECT_THAT(report.findings, are());
  EXPECT_THAT(report.pace.seconds_per_step, about(2));
}

TEST(LoggedPace, ASlowSpellIsFoundAndLeftOutOfThePace) {
  const Report report =
      explain(bar_of(1500, 300, [](int step) { return step > 600 && step <= 900 ? 25 : 2; }));
  EXPECT_THAT(report.summary, says("From step 600 to 900"));
  EXPECT_THAT(report.pace.seconds_per_step, about(2));
}

TEST(LoggedPace, OneLongPauseIsAStall) {
  const Report report = explain(bar_of(200, 1, [](int step) { return step == 90 ? 1801 : 1; }));
  EXPECT_THAT(blames(report), are("stall likely"));
  EXPECT_THAT(report.summary, says("30 min after step 89"));
}

TEST(LoggedPace, RecurringPausesAreNamedByWhatComesWithThem) {
  const auto pausing = [](const std::string& line) {
    return explain(bar_of(
        500, 5, [](int step) { return step % 50 == 1 && step > 1 ? 61 : 1; },
        [&](int step) { return step % 50 == 0 ? line : ""; }));
  };
  EXPECT_THAT(blames(pausing("saving checkpoint: out.safetensors\n")), are("checkpoint-overhead likely"));
  EXPECT_THAT(blames(pausing("generating sample images at step\n")), are("sampling-overhead likely"));
  EXPECT_THAT(blames(pausing(frame("Validation", 0, 30, 0) + "\n" + frame("Validation", 30, 30, 60) + "\n")),
              are("validation-overhead likely"));
  EXPECT_THAT(blames(pausing("")), are("checkpoint-overhead possible"));
  EXPECT_THAT(pausing("").pace.seconds_per_step, about(2.2));
}

TEST(LoggedPace, ALittleValidationIsANote) {
  const Report report = explain(bar_of(
      400, 100, [](int step) { return step % 100 == 1 && step > 1 ? 66 : 16; },
      [](int) { return frame("Validation", 0, 10, 0) + "\n" + frame("Validation", 10, 10, 50) + "\n"; }));
  EXPECT_THAT(report.findings, are());
  EXPECT_THAT(report.notes, one_says("About 3% of the time goes to validation"));
}

TEST(LoggedPace, PausesBetweenEpochsOnWindowsAreWorkers) {
  const std::string log = lines(0, 4, [](int epoch) {
    return lines(1, 20, [&](int step) { return frame(fmt::format("Epoch {}", epoch), step, 20, 30 + step); });
  });
  EXPECT_EQ(blames(explain("Platform: Windows-10\n" + log)).at(0), "worker-respawn likely");
  EXPECT_THAT(blames(explain("Platform: Windows-10\npersistent_workers: true\n" + log)),
              testing::Not(one_says("worker-respawn")));
}

TEST(LoggedInput, GoesByTheDataTimer) {
  const Report slow =
      explain("num_workers: 2\n" + lines(50, 500, [](int step) { return meter(step, 2, 1.5); }, 50));
  EXPECT_THAT(blames(slow), are("input-bound likely"));
  EXPECT_THAT(slow.findings.at(0).speedup, about(4));
  EXPECT_THAT(slow.findings.at(0).fixes.at(0), says("num_workers=8"));
}

TEST(LoggedInput, ASlowFirstWindowIsStartUp) {
  const Report report = explain(lines(
      50, 900, [](int step) { return step == 50 ? meter(step, 6, 5.8) : meter(step, 0.2, 0.005); }, 50));
  EXPECT_EQ(report.status, Status::healthy);
}

TEST(LoggedInput, TheRunningAverageShowsWaitsThatThePrintedStepsMiss) {
  const auto log = [](const std::function<double(int)>& mean_wait) {
    return lines(
        100, 600,
        [&](int step) {
          return fmt::format("Epoch: [0][{}/5005] Time 0.500 ({:.3f}) Data 0.001 ({:.3f})", step,
                             0.5 + mean_wait(step), mean_wait(step));
        },
        100);
  };
  const Report waits = explain(log([](int) { return 3.0; }));
  EXPECT_THAT(blames(waits), are("input-bound likely"));
  EXPECT_THAT(waits.pace.seconds_per_step, about(3.5));
  EXPECT_THAT(explain(log([](int step) { return 50.0 / (step + 1); })).findings, are());
}

TEST(LoggedInput, TimeOutsideTheTrainersTimerIsASuspect) {
  const Report report = explain(
      lines(1, 9, [](int minute) { return fmt::format("[10:0{}:00][#{:06}][500ms]", minute, minute * 10); }));
  EXPECT_THAT(blames(report), are("input-bound possible"));
  EXPECT_THAT(report.summary, says("a step takes 6.0 s, but the trainer times only 500 ms"));
}

TEST(LoggedPace, ALaterRunOrARateInSamplesMayShowASlowdown) {
  EXPECT_THAT(blames(explain(frame("steps", 200, 900, 200) + "\n" + frame("steps", 100, 900, 400) + "\n")),
              are("slower-than-before possible"));
  EXPECT_THAT(blames(explain(lines(1, 10,
                                   [](int line) {
                                     return fmt::format("Batch [{}] Speed: {} samples/sec", line * 20,
                                                        line > 7 ? 30 : 95);
                                   }))),
              are("sudden-slowdown possible"));
}

TEST(LoggedInput, LoadingTheDatasetOnceIsNoWait) {
  EXPECT_THAT(explain("Loaded: 45.2 seconds\n" + frame("steps", 100, 900, 100) + "\n").findings, are());
}

TEST(Plan, AnEpochWithoutEndIsExplainedAndIsNoProblem) {
  const Report report =
      explain("[fish_speech.train] start\nEpoch 0: |  | 400/? [1:46:40<00:00,  0.06it/s, v_num=0]\n");
  EXPECT_THAT(blames(report), are("endless-epoch likely"));
  EXPECT_EQ(report.status, Status::unknown);
  EXPECT_THAT(words_of(report.findings.at(0)), says("10,000 by default: another 42 h 40 min"));
  EXPECT_THAT(explain("Epoch 3: |  | 400/? [1:46:40<00:00,  0.06it/s, v_num=0]\n").findings, are());
}

TEST(Plan, TooManyPassesAreASuspect) {
  const auto with = [](int steps) {
    return explain("found directory img contains 20 image files\n" +
                   frame("steps", 100, steps, 200, "avr_loss=0.1") + "\n");
  };
  EXPECT_THAT(blames(with(60'000)), are("too-many-steps possible"));
  EXPECT_THAT(with(2000).findings, are());
}

TEST(Plan, TheEpochsOfAPlanAddUpWhereverTheirCountStarts) {
  for (const int epoch : {0, 7}) {
    const Report report = explain("GPU available: True (cuda), used: True\nmax_epochs: 100\n" +
                                  frame(fmt::format("Epoch {}", epoch), 100, 5000, 400, "v_num=0") + "\n");
    EXPECT_THAT(report.summary, says("set to 500,000 steps")) << epoch;
  }
}

TEST(Plan, LongerEpochsAreMoreWorkAndAFarSlowerStatedPaceIsUnexplained) {
  const Report report =
      explain("For me it is only 0.4 batches per second.\n" + frame("Epoch 0", 100, 400, 110) + "\n" +
              frame("Epoch 0", 300, 3600, 330) + "\n");
  EXPECT_THAT(blames(report), are("more-work likely", "slower-than-expected possible"));
  EXPECT_THAT(report.summary,
              testing::AllOf(says("from 400 to 3,600 batches"), says("nothing in the text explains it")));
}

TEST(Pace, ValidationsOfOneLengthAreCountedApart) {
  const Report report = explain(lines(1, 6, [](int epoch) {
    return lines(0, 16, [&](int step) { return frame(fmt::format("Epoch {}", epoch), step, 16, step); }) +
           fmt::format("Validation: 100%|###| 1/1 [00:09<00:00, 9.{}s/it]", epoch);
  }));
  EXPECT_THAT(words_of(report.findings.at(0)), says("about every 16 steps"));
}

TEST(Pace, AStatedRangeOfMillisecondsKeepsItsThousands) {
  EXPECT_THAT(explain("For me it is 1,000-1,200 ms/step now.\n").pace.reported_seconds_per_step, about(1.1));
}

TEST(Pace, TheEndOfFebruaryIsNoStallInALogWithoutYears) {
  const Report report = explain(lines(0, 59, [](int minute) {
    return fmt::format("{}:{:02}:00 - mmengine - INFO - Iter(train) [{}/9000] lr: 1.0e-04",
                       minute < 30 ? "02/28 23" : "03/01 00", (30 + minute) % 60, 50 * (minute + 1));
  }));
  EXPECT_THAT(report.findings, are());
  EXPECT_THAT(report.notes, testing::Not(one_says("24 h")));
  EXPECT_THAT(report.pace.seconds_per_step, about(1.2));
}

}  // namespace
}  // namespace trainpace
