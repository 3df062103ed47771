#include <algorithm>

#include "compare/compare.hpp"
#include "import/recording/derive.hpp"
#include "import/recording/nodes.hpp"
#include "render/metrics.hpp"
#include "render/render.hpp"
#include "support/matchers.hpp"
#include "support/simulated_job.hpp"

namespace trainpace {
namespace {

std::vector<Recording> with_late_rank(int nodes, int rank, double seconds = 60) {
  SimulatedJob job(nodes, 2);
  job.ranks[static_cast<std::size_t>(rank)].extra = 0.2;
  job.train(seconds);
  return job.finish();
}

TEST(Nodes, AreAlignedByStepWhateverTheirClocksSay) {
  for (const bool all_print : {false, true}) {
    SimulatedJob job(3, 1);
    job.all_nodes_print = all_print;
    job.train(30);
    RunGatherer gatherer;
    for (Recording& recording : job.finish())
      gatherer.add(RunGatherer::runs_of(std::move(recording), gatherer.room_for_whole_nodes() == 0));
    const auto runs = std::move(gatherer).joined();
    ASSERT_EQ(runs.size(), 1U);
    ASSERT_EQ(runs[0].distribution.other_nodes.size(), 2U);
    for (const auto& [node, offset] : runs[0].distribution.other_nodes)
      EXPECT_NEAR(node->seconds + offset.value(), runs[0].seconds, 1e-6);
  }
}

TEST(Nodes, GiveOneVerdictInAnyOrderAndWhenCoarsened) {
  std::vector<Recording> recordings = with_late_rank(8, 13);
  const Report report = explain(recordings);
  EXPECT_THAT(report.summary, says("Rank 13 on node6 keeps the others waiting 50%"));
  EXPECT_TRUE(report.runs.empty());
  std::ranges::reverse(recordings);
  recordings.push_back(recordings[2]);
  EXPECT_EQ(explain(recordings).summary, report.summary);
}

TEST(Nodes, ThatAreMissingAreReportedAndTheRestCount) {
  std::vector<Recording> recordings = with_late_rank(3, 5);
  recordings.erase(recordings.begin());
  const Report report = explain(recordings);
  EXPECT_THAT(report.summary, says("Rank 5 on node2"));
  EXPECT_THAT(report.layout.missing_ranks, are(0, 1));
  EXPECT_THAT(report.notes, one_says("ranks 0 and 1 is missing"));
}

TEST(Nodes, ThatWaitForAMissingOneAreNotBlamed) {
  const Report report = explain({with_late_rank(2, 3).front()});
  EXPECT_THAT(finding_ids(report), are());
  EXPECT_EQ(report.status, Status::unknown);
  EXPECT_THAT(report.summary, says("50% of the time goes to waiting for ranks 2 and 3"));
  EXPECT_FALSE(is_ruled_out(report, "straggler") || is_ruled_out(report, "communication-bound"));
}

TEST(Nodes, AreNotCalledHealthyWhileOthersCannotBeSeen) {
  std::vector<Recording> recordings = with_late_rank(2, 3);
  recordings[1].buckets.clear();
  SimulatedJob job(2, 1);
  job.ranks[1].computing = 1;
  job.train(60);
  for (const Report& report : {explain(recordings), explain({job.finish().back()})}) {
    EXPECT_THAT(finding_ids(report), are());
    EXPECT_EQ(report.status, Status::unknown);
    EXPECT_FALSE(is_ruled_out(report, "straggler"));
  }
}

TEST(Nodes, ThatWereKilledAreReportedAndTheRestCount) {
  for (const double seconds_before : {5.0, 50.0}) {
    SimulatedJob job(3, 2);
    job.ranks[4].extra = 0.2;
    job.train(seconds_before);
    job.lose(1);
    job.train(60 - seconds_before);
    const Report report = explain(job.finish());
    EXPECT_THAT(report.summary, says("Rank 4 on node2"));
    EXPECT_THAT(report.summary, says("The recording of node1 (ranks 2 and 3) stops at about step"));
    EXPECT_EQ(std::ranges::count(report.layout.nodes, true, &NodeReport::was_lost), 1);
  }
}

TEST(Nodes, OfTwoExecutionsInOneFolderStayApart) {
  std::vector<Recording> recordings = with_late_rank(2, 0);
  for (Recording& later : with_late_rank(2, 3, 30)) {
    later.header.started_unix_seconds += 100;
    recordings.push_back(later);
  }
  const Report report = explain(recordings);
  EXPECT_EQ(report.runs.size(), 2U);
  EXPECT_THAT(report.summary, says("Rank 3 on node1"));
}

TEST(Nodes, ShowAFaultOfAnyOfTheirMachines) {
  SimulatedJob job(2, 1);
  job.train(30);
  std::vector<Recording> recordings = job.finish({.code = 1});
  recordings[1].messages = {
      {.time = recordings[1].header.recorded_until, .id = "gpu-out-of-memory", .text = "CUDA out of memory"}};
  const Report report = explain(recordings);
  ASSERT_THAT(finding_ids(report), are("out-of-memory"));
  EXPECT_THAT(report.findings[0].summary, says("On node1 (rank 1)"));
}

// The ranks that two processes get with these variables, then the size of their job.
std::vector<std::int64_t> numbering_of(const std::string& first, const std::string& second,
                                       bool communicate = true) {
  SimulatedJob job(1, 2);
  for (ActedRank& rank : job.ranks) {
    rank.extra = communicate ? 0.01 : 0;
    rank.extra_calls = in_loop(51) + library("torch/nn/parallel/distributed.py", "forward");
  }
  job.train(2);
  Recording recording = job.finish().front();
  recording.processes[1].rank = recording.processes[2].rank = std::nullopt;
  recording.processes[1].launch = first;
  recording.processes[2].launch = second;
  const auto run = derive_run(recording);
  std::vector<std::int64_t> numbers;
  for (const Process& process : run.hosts[0].processes) {
    if (process.rank) numbers.push_back(*process.rank);
  }
  numbers.push_back(run.distribution.world_size);
  return numbers;
}

TEST(Ranks, AreNumberedAsEachLauncherDoes) {
  EXPECT_THAT(numbering_of("", ""), are(0, 1, 2));
  EXPECT_THAT(numbering_of("OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8",
                           "OMPI_COMM_WORLD_RANK=4 OMPI_COMM_WORLD_SIZE=8"),
              are(5, 4, 8));
  const std::string task = "SLURM_PROCID=2 SLURM_STEP_NUM_TASKS=3";
  EXPECT_THAT(numbering_of(task, task), are(4, 5, 6));
  EXPECT_THAT(numbering_of("NODE_RANK=1 LOCAL_RANK=0 WORLD_SIZE=4", "NODE_RANK=1 LOCAL_RANK=1 WORLD_SIZE=4"),
              are(2, 3, 4));
}

TEST(Ranks, AreNotTrainingsSideBySide) {
  EXPECT_THAT(numbering_of("", "", false), are(1));
  EXPECT_THAT(
      numbering_of("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2", "SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2", false),
      are(1));
}

TEST(Ranks, AreListedBriefly) {
  EXPECT_EQ(say_ranks({3}), "rank 3");
  EXPECT_EQ(say_ranks({7, 0, 1, 2, 4, 5}), "ranks 0-2, 4, 5 and 7");
  EXPECT_EQ(say_ranks({0, 2, 4, 6, 8, 10, 12, 14}), "ranks 0, 2, 4, 6, 8, 10 and 2 more");
  const std::string text = rendered(explain(with_late_rank(10, 17, 20)));
  EXPECT_THAT(text, says("20, on 10 nodes; 8 of them follow"));
  EXPECT_THAT(text, says("#17    late · node8"));
}

TEST(Scaling, IsGivenBesideWhatIsExpected) {
  const Baseline one{.seconds_per_step = 1,
                     .noise = 0.02,
                     .step_unit = "step",
                     .samples_per_step = 8,
                     .devices = 1,
                     .expected_seconds_per_step = 0.9};
  Baseline four = one;
  four.seconds_per_step = 2;
  four.samples_per_step = 32;
  four.devices = 4;
  four.expected_seconds_per_step = 1;
  const Comparison whole = compare_runs(one, four);
  EXPECT_THAT(whole.summary, says("4 devices do 2.00× the work of 1"));
  EXPECT_THAT(whole.summary, says("efficiency of 50%"));
  EXPECT_THAT(whole.summary, says("estimate expects 90%"));
  EXPECT_TRUE(whole.findings.empty());
  EXPECT_DOUBLE_EQ(compare_runs(four, one).scaling.value().efficiency.typical, 0.5);
  // The same batch, split four ways.
  four.samples_per_step = 8;
  four.seconds_per_step = 0.5;
  EXPECT_DOUBLE_EQ(compare_runs(one, four).scaling.value().efficiency.typical, 0.5);
  EXPECT_FALSE(compare_runs(one, one).scaling);
}

TEST(Metrics, HaveEscapedLabelsAndOnlyActiveFindings) {
  Report report = explain(with_late_rank(1, 1));
  report.baseline.set_up["code:script"] = "a\"b\\c\nd.py";
  report.findings.push_back({.id = "stall", .is_over = true});
  const std::string text = render_metrics(report, 5);
  EXPECT_THAT(text, says(R"(script="a\"b\\c)"));
  EXPECT_THAT(text, testing::Not(says("\nd.py")));
  EXPECT_THAT(text, says("\ntrainpace_finding_active{id=\"straggler\",confidence=\"measured\"} 1\n"));
  EXPECT_THAT(text, says("\ntrainpace_rank_late{rank=\"1\"} 1\n"));
  EXPECT_THAT(text, testing::Not(says("\"stall\"")));
  EXPECT_THAT(render_metrics({}, 5), testing::Not(says("step_duration")));
}

}  // namespace
}  // namespace trainpace
