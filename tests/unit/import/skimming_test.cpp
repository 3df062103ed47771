#include <fmt/core.h>

#include <cmath>

#include "import/text/skimmer.hpp"
#include "support/pasted.hpp"

namespace trainpace {
namespace {

constexpr int kLines = 2 * Skimmer::kLinesReadInFull;

double noise(int step) { return (step * 7919 % 101) / 100.0; }

std::string clock_at(double seconds) {
  const int whole = static_cast<int>(seconds);
  return fmt::format("2026-03-{:02} {:02}:{:02}:{:06.3f}", 1 + (whole / 86400), whole / 3600 % 24,
                     whole / 60 % 60, std::floor(1000 * std::fmod(seconds, 60)) / 1000);
}

TEST(Skimmer, ReadsFewLinesButAccountsForAllAndKeepsEachJumpWithItsNeighbours) {
  std::vector<std::string> read;
  std::int64_t count = 0;
  Skimmer skimmer(
      [&](const ConsoleLine& line, const SkippedLines& skipped) {
        read.emplace_back(line.text);
        count += 1 + skipped.count;
        return line.text.starts_with("step") ? LineUse::progress : LineUse::special;
      },
      [](std::string_view) { return true; });
  skimmer.expect_more_lines_than_are_read();
  const auto line = [](int step) {
    return fmt::format("step {} loss {:.3f}", step, step == 77'777 ? 9 : 1 + (noise(step) / 10));
  };
  for (int step = 1; step <= kLines; ++step) {
    skimmer.take({.text = line(step)});
    if (step == 88'888) skimmer.take({.text = "a warning"});
  }
  skimmer.flush();
  EXPECT_EQ(count, kLines + 1);
  EXPECT_LT(read.size(), kLines / 4);
  const auto follows = [&](const std::vector<std::string>& run) {
    return !std::ranges::search(read, run).empty();
  };
  EXPECT_TRUE(follows({line(77'776), line(77'777), line(77'778)}));
  EXPECT_TRUE(follows({line(88'888), "a warning"}));
  EXPECT_EQ(read.back(), line(kLines));
}

std::string word_for(int number) {
  std::string word;
  for (; number > 0; number /= 26) word += static_cast<char>('a' + (number % 26));
  return word;
}

TEST(Skimmer, ThinsChatterAndEndlessNewWordsButReadsWhatMayMatter) {
  std::vector<std::string> read;
  Skimmer skimmer(
      [&](const ConsoleLine& line, const SkippedLines&) {
        read.emplace_back(line.text);
        return line.text.starts_with("step") ? LineUse::progress : LineUse::chatter;
      },
      [](std::string_view text) { return text.starts_with("error"); });
  skimmer.expect_more_lines_than_are_read();
  for (int step = 1; step <= kLines; ++step) {
    skimmer.take({.text = fmt::format("step {} loss 1.5", step)});
    skimmer.take({.text = fmt::format("queue holds {} items", step % 7 == 0 ? 9000 : 3)});
    skimmer.take({.text = "opened " + word_for(step)});
    if (step == 90'000) skimmer.take({.text = "error in the cache"});
    if (step > 95'000 && step < 95'003) skimmer.take({.text = "a new kind of line"});
  }
  EXPECT_LT(read.size(), kLines / 2);
  EXPECT_THAT(read, testing::Contains("error in the cache"));
  EXPECT_THAT(read, testing::Contains("a new kind of line"));
}

TEST(LineLayouts, GiveTheNumbersOfAnyLineThatDiffersOnlyInItsDigits) {
  const LineLayout layout("0.0 at 00:00:00,000 step 0000000000/7 loss 0.000000000 lr 00.00000");
  const std::string_view line = "4.5 at 01:02:03,250 step 1234567890/9 loss 3.141592653 lr 12.03405";
  std::vector<double> numbers;
  for (const PlacedNumber& number : layout.numbers()) numbers.push_back(number.value_in(line));
  EXPECT_THAT(numbers, testing::Pointwise(testing::DoubleNear(1e-9),
                                          {4.5, 3723.25, 1234567890.0, 9.0, 3.141592653, 12.03405}));
  EXPECT_EQ(layout.words(), "0at0step0/0loss0lr0");
  const std::uint64_t hash = layout_hash(line);
  EXPECT_EQ(layout_hash("9.9 at 99:99:99,999 step 9999999999/0 loss 9.999999999 lr 99.99999"), hash);
  EXPECT_NE(layout_hash("4.5 at 01:02:03,250 step 123456789/19 loss 3.141592653 lr 12.03405"), hash);
  EXPECT_NE(layout_hash("1.25"), layout_hash("12.5"));
}

TEST(NumberWatch, ForgetsHowMuchANumberVariedOnceItHasStoodStill) {
  NumberWatch watch;
  const auto jumps = [&](double value) {
    const std::string line = fmt::format("t {:.2f}", value);
    return watch.follow(line, LineLayout(line));
  };
  for (int step = 0; step < 200; ++step) jumps(1 + noise(step));
  EXPECT_FALSE(jumps(2));
  for (int step = 0; step < 200; ++step) EXPECT_FALSE(jumps(2));
  EXPECT_TRUE(jumps(2.5));
}

TEST(LongLogs, CountShortEpochsThatComeAfterLongOnes) {
  constexpr int kLong = 30'000;
  const Report report = explain(lines(0, kLines - 1, [&](int step) {
    const int later = step - (2 * kLong);
    const int total = later < 0 ? kLong : 10;
    return fmt::format("{} INFO Epoch [{}][{}/{}] loss: 1.5", clock_at(0.5 * step),
                       later < 0 ? 1 + (step / kLong) : 3 + (later / 10), 1 + (step % total), total);
  }));
  EXPECT_THAT(report.pace.seconds_per_step, about(0.5, 0.002));
  EXPECT_EQ(report.pace.epoch, 2 + ((kLines - (2 * kLong)) / 10));
}

TEST(LongLogs, KeepAStallAndACrashAmongOtherLines) {
  const Report report = explain(lines(1, kLines, [](int step) {
    const std::string now = clock_at((0.5 * step) + (step > 61'234 ? 2700 : 0));
    return fmt::format(
        "{0} INFO step {1} loss {2:.3f}\n{0} DEBUG cache has {3} entries\n{0} DEBUG opened {4}.jpg{5}", now,
        step, 2 - (1e-5 * step), step % 977, word_for(step),
        step == kLines ? "\ntorch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB" : "");
  }));
  EXPECT_THAT(report.pace.seconds_per_step, about(0.5, 0.002));
  EXPECT_EQ(report.pace.last_step, kLines);
  EXPECT_THAT(blames(report), testing::IsSupersetOf({says("out-of-memory"), says("stall")}));
}

TEST(LongLogs, KeepTheirEpochsAndAStall) {
  for (const int epoch_steps : {20, 3000}) {
    const Report report = explain(lines(0, kLines - 1, [&](int step) {
      return fmt::format("{} INFO Epoch [{}][{}/{}] loss: {:.4f}",
                         clock_at((0.5 * step) + (step > 61'234 ? 2700 : 0)), 1 + (step / epoch_steps),
                         1 + (step % epoch_steps), epoch_steps, 2 - (1e-5 * step) + (noise(step) / 10));
    }));
    EXPECT_THAT(report.pace.seconds_per_step, about(0.5, 0.002));
    EXPECT_EQ(report.pace.epoch, 1 + ((kLines - 1) / epoch_steps));
    EXPECT_EQ(report.basis.steps, kLines - 2);  // without the first, and the one that stalled
    ASSERT_FALSE(report.findings.empty());
    EXPECT_THAT(words_of(report.findings.front()), says("45 min"));
  }
}

TEST(LongLogs, DateASlowdownAndMakeNoPausesOfIt) {
  const Report report = explain(lines(1, kLines, [](int step) {
    return fmt::format("{} step {} loss 0.5", clock_at((0.05 * step) + (0.15 * std::max(0, step - 55'000))),
                       step);
  }));
  EXPECT_THAT(report.pace.seconds_per_step, about(0.2, 0.01));
  EXPECT_THAT(blames(report), testing::Not(testing::Contains(says("overhead"))));
  EXPECT_THAT(words_of(report.findings.at(0)),
              testing::AnyOf(says("slower at step 54,9"), says("slower at step 55,0")));
}

TEST(LongLogs, GiveThePaceAndShareOfAWaitThatComesEveryFourthStep) {
  for (const auto& [heading, form, scale] :
       {std::tuple("", "iter {} time: {:.3f} data_time: {:.3f} loss: 1.5", 1.0),
        {"", "step {} | step time: {:.0f}ms | data time: {:.0f}ms | loss 1.5", 1000.0},
        {"step,step_time,data_time,loss\n", "{},{:g},{:g},1.5", 1.0}}) {
    SCOPED_TRACE(form);
    const Report report =
        explain(heading + lines(1, kLines, [form = form, scale = scale](int step) {
                  const double wait = step % 4 == 0 ? 0.8 : 0;
                  return fmt::format(fmt::runtime(form), step, (0.2 + wait) * scale, wait * scale);
                }));
    EXPECT_THAT(report.pace.seconds_per_step, about(0.4, 0.01));
    EXPECT_NEAR(report.time_shares.value()[Phase::data], 0.5, 0.005);
    EXPECT_THAT(blames(report), testing::Not(testing::Contains(says("overhead"))));
  }
}

TEST(LongLogs, AverageATimeOfEachStepButNotARunningTotal) {
  for (const bool is_total : {false, true}) {
    double total = 0;
    const Report report = explain(lines(1, kLines, [&](int step) {
      const double seconds = step % 4 == 0 ? 1 : 0.2;
      return fmt::format("step {} loss 1.5 time {:.2f}s", step, is_total ? total += seconds : seconds);
    }));
    EXPECT_THAT(report.pace.seconds_per_step, about(0.4, 0.01)) << is_total;
  }
}

TEST(LongLogs, ShowAPlateauHoweverManyOfTheFirstLinesWereRead) {
  for (const int count : {40'000, 51'000, kLines}) {
    const Report report = explain(lines(1, count, [](int step) {
      return fmt::format("{} step {} loss {:.4f}", clock_at(0.5 * step), step,
                         2 + std::max(0.0, 3 - (step / 500.0)) + (noise(step) / 20));
    }));
    EXPECT_THAT(blames(report), testing::Contains(says("plateau"))) << count;
  }
}

// This is the log of PyTorch's ImageNet example, which has no clock.
TEST(RunningMeans, CountAnEpochsSlowFirstBatchOnceHoweverOftenLinesArePrinted) {
  constexpr int kEpochSteps = 1251;
  for (const auto& [epochs, spacing] : {std::pair(20, 1), {20, 10}, {20, 50}, {90, 1}, {500, 10}}) {
    std::string text;
    double waited = 0;
    for (int epoch = 0; epoch < epochs; ++epoch) {
      waited = 0;
      for (int step = 1; step <= kEpochSteps; ++step) {
        const double later = step % 8 == 0 ? 0.2 + noise(step + epoch) : 0;
        const double wait = step == 1 ? 25 : later;
        waited += wait;
        if ((step - 1) % spacing == 0)
          text +=
              fmt::format("Epoch: [{}][{:4}/{}]\tTime {:6.3f} ({:6.3f})\tData {:6.3f} ({:6.3f})\tLoss 1.5\n",
                          epoch, step, kEpochSteps, 0.3 + wait, 0.3 + (waited / step), wait, waited / step);
      }
    }
    SCOPED_TRACE(fmt::format("{} epochs, every {}", epochs, spacing));
    const Report report = explain(text);
    const double pace = 0.3 + (waited / kEpochSteps);
    EXPECT_THAT(report.pace.seconds_per_step, about(pace, 0.05));
    EXPECT_NEAR(report.time_shares.value()[Phase::data], 1 - (0.3 / pace), 0.03);
  }
}

TEST(LongLogs, CountATimeThatIsForAllStepsSinceTheLastLine) {
  const Report report = explain(lines(1, kLines, [](int line) {
    return fmt::format("step {} loss {:.3f} time {:.2f}", 100 * line, 1 + noise(line), 29.5 + noise(line));
  }));
  EXPECT_THAT(report.pace.seconds_per_step, about(0.3, 0.01));
}

TEST(LongLogs, ShowALossThatBecomesNaNAndABarThatSlowsDown) {
  const Report report = explain(lines(1, kLines, [](int step) {
    const double elapsed = (0.5 * step) + std::max(0, step - 70'000);
    return frame("steps", step, 2 * kLines, elapsed, step > kLines - 40 ? "loss=nan" : "loss=0.1");
  }));
  EXPECT_THAT(report.pace.seconds_per_step, about(1.5, 0.01));
  EXPECT_THAT(blames(report), testing::IsSupersetOf({says("divergence"), says("sudden-slowdown")}));
}

}  // namespace
}  // namespace trainpace
