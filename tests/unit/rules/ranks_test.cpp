#include <algorithm>

#include "support/matchers.hpp"
#include "support/simulated_job.hpp"

namespace trainpace {
namespace {

Report after_a_minute(SimulatedJob& job) {
  job.train(60);
  return explain(job.finish());
}

Calls barrier() {
  return in_loop(60, "dist.barrier()") + library("torch/distributed/distributed_c10d.py", "barrier");
}

TEST(Ranks, ThatKeepPaceAreHealthyAndEachIsListed) {
  SimulatedJob job(1, 4, 2);
  job.exchange_seconds = 0.01;
  const Report report = after_a_minute(job);
  EXPECT_EQ(report.status, Status::healthy);
  EXPECT_TRUE(is_ruled_out(report, "straggler") && is_ruled_out(report, "communication-bound"));
  ASSERT_EQ(report.layout.ranks.size(), 4U);
  EXPECT_EQ(report.layout.ranks[3].loader_workers, 2);
  EXPECT_EQ(report.facts.loader_workers, 2);
  EXPECT_NEAR(report.layout.ranks[3].time_shares.value().total(), 1, 1e-9);
}

TEST(Straggler, IsNamedWithItsHostAndItsExtraWork) {
  SimulatedJob job(3, 2);
  job.ranks[5].extra = 0.2;
  const Report report = after_a_minute(job);
  ASSERT_THAT(finding_ids(report), are("straggler"));
  EXPECT_THAT(report.summary, says("Rank 5 on node2 keeps the others waiting 50% of the time"));
  EXPECT_THAT(report.summary, says("extra work in audit (train.py:20)"));
  EXPECT_THAT(report.findings[0].ranks, are(5));
  EXPECT_EQ(std::ranges::count(report.layout.ranks, true, &RankReport::is_late), 1);
}

TEST(Straggler, WithASlowLoaderNamesTheCodeInItsOwnWorkers) {
  SimulatedJob job(1, 4, 2);
  job.ranks[2].loading = 0.3;
  const Report report = after_a_minute(job);
  ASSERT_THAT(finding_ids(report), are("straggler"));
  EXPECT_THAT(report.summary, says("its data loader is slow"));
  EXPECT_THAT(report.findings[0].evidence, one_says("in its 2 workers is in decode"));
  EXPECT_FALSE(is_ruled_out(report, "input-bound"));
}

TEST(Straggler, LeadsWhenItIsTheFirstRank) {
  SimulatedJob job(1, 2);
  job.ranks[0].loading = 2;
  const Report report = after_a_minute(job);
  EXPECT_THAT(finding_ids(report), are("straggler", "input-bound"));
  EXPECT_THAT(report.findings[0].ranks, are(0));
}

TEST(Straggler, MayWaitForAServerButNotForACollectivesHandle) {
  const auto findings_with = [](const std::string& statement) {
    SimulatedJob job(1, 2);
    job.ranks[1].extra = 0.2;
    job.ranks[1].extra_calls = in_loop(55, statement);
    return finding_ids(after_a_minute(job));
  };
  EXPECT_THAT(findings_with("reward = server.recv(4)"), are("straggler"));
  EXPECT_THAT(findings_with("work.wait()"), are("communication-bound"));
}

TEST(Straggler, IsNobodyWhenAllLoadSlowly) {
  SimulatedJob job(2, 2);
  for (ActedRank& rank : job.ranks) rank.loading = 0.3;
  EXPECT_THAT(finding_ids(after_a_minute(job)), are("input-bound"));
}

TEST(Straggler, MayBeAWholeNodeWithANeighbour) {
  SimulatedJob job(2, 2);
  job.ranks[2].slowed_by_neighbour = job.ranks[3].slowed_by_neighbour = 2;
  const Report report = after_a_minute(job);
  ASSERT_THAT(finding_ids(report), are("straggler"));
  EXPECT_THAT(report.summary, says("Ranks 2 and 3 on node1"));
  EXPECT_THAT(report.summary, says("ffmpeg (pid 77)"));
}

TEST(Straggler, IsNobodyWhenTheRanksTakeTurns) {
  SimulatedJob job(1, 4);
  job.train(60, [&](int step) {
    for (int rank = 0; rank < 4; ++rank)
      job.ranks[static_cast<std::size_t>(rank)].loading = rank == step % 4 ? 0.3 : 0;
  });
  const Report report = explain(job.finish());
  ASSERT_THAT(finding_ids(report), are("straggler"));
  EXPECT_THAT(report.summary, says("No one rank is slow"));
  EXPECT_THAT(report.findings[0].ranks, are());
}

TEST(Straggler, IsNotARankThatWasLateOnce) {
  SimulatedJob job(1, 2);
  job.train(40, [&](int step) { job.ranks[1].extra = step == 10 ? 15 : 0; });
  EXPECT_THAT(finding_ids(explain(job.finish())), are());
}

TEST(Straggler, IsNotARankWhoseHostTimeHidesBehindItsGpu) {
  SimulatedJob job(1, 2);
  job.use_gpus(99, 335);
  job.ranks[1].loading = 0.15;
  const Report report = after_a_minute(job);
  EXPECT_EQ(report.status, Status::healthy);
  EXPECT_EQ(report.layout.ranks[1].gpu_index, 1);
}

TEST(Straggler, IsTheIdleGpuAmongThoseThatSpin) {
  SimulatedJob job(2, 2);
  job.use_gpus(100, 150);
  job.ranks[3].loading = 0.3;
  job.ranks[3].gpu.value().load_percent = 40;
  const Report report = after_a_minute(job);
  ASSERT_THAT(finding_ids(report), are("straggler"));
  EXPECT_THAT(report.summary, says("Rank 3 on node1"));
  EXPECT_THAT(report.summary, says("loader"));
}

TEST(Straggler, MayHaveAThrottledGpu) {
  SimulatedJob job(2, 2);
  job.use_gpus(100, 230);
  GpuReading& hot = job.ranks[2].gpu.value();
  hot.clock_mhz = 1000;
  hot.clock_limits = kSoftwareThermalBit;
  const Report report = after_a_minute(job);
  ASSERT_THAT(finding_ids(report), are("straggler"));
  EXPECT_THAT(report.summary, says("Rank 2 on node1"));
  EXPECT_THAT(report.summary, says("its GPU is throttled"));
  EXPECT_THAT(report.findings[0].fixes, one_says("cooling"));
}

TEST(Communication, IsBlamedWhenAllRanksWait) {
  SimulatedJob job(2, 2);
  job.exchange_seconds = 0.3;
  const Report report = after_a_minute(job);
  ASSERT_THAT(finding_ids(report), are("communication-bound"));
  EXPECT_THAT(report.summary, says("60% of the time on communication"));
  EXPECT_THAT(report.summary, says("too little work"));
}

TEST(Communication, OnGpusIsLikelyOnlyWithAReason) {
  const auto first_finding = [](int nodes, const Variable& entry, const std::string& file = "") {
    SimulatedJob job(nodes, 4 / nodes);
    job.use_gpus(100, 120);
    job.train(60);
    std::vector<Recording> recordings = job.finish();
    recordings.back().set_up = {entry};
    recordings.front().frames.push_back({.file = file, .function = "forward"});
    return explain(recordings).findings.at(0);
  };
  const Variable no_adapter{.name = "network:rdma", .value = "none"};
  EXPECT_EQ(first_finding(1, no_adapter).confidence, Confidence::possible);
  EXPECT_EQ(first_finding(2, no_adapter).confidence, Confidence::likely);
  EXPECT_THAT(first_finding(2, no_adapter).summary, says("sockets in place of InfiniBand"));
  EXPECT_THAT(first_finding(2, no_adapter, "/torch/distributed/fsdp/fully_sharded_data_parallel.py").summary,
              says("sharded over Ethernet"));
  EXPECT_THAT(first_finding(1, {.name = "variable:NCCL_P2P_DISABLE", .value = "1"}).summary,
              says("peer-to-peer"));
}

Report on_four_gpus(double load_percent, const Calls& in_forward, double loading = 0) {
  Simulation run;
  for (int count = 0; count < 4; ++count) run.use_gpu(run.add_gpu(), load_percent);
  run.train(60, 0.2, [&] {
    run.spend(in_loop(51, "loss = model(batch)") + model_call() + in_forward, 0.05);
    run.spend(in_loop(50, "for batch in loader:") + loader_fetch() + user("decode", 30), loading);
  });
  return run.report();
}

TEST(OneProcess, ThatLeavesItsGpusIdleIsToldToUseSeveral) {
  const Calls replicate = library("torch/nn/parallel/data_parallel.py", "replicate");
  const Report report = on_four_gpus(35, replicate);
  ASSERT_THAT(finding_ids(report), are("communication-bound"));
  EXPECT_THAT(report.summary, says("4 GPUs with DataParallel, and they are idle 65%"));
  EXPECT_THAT(report.findings[0].fixes, one_says("DistributedDataParallel"));
  EXPECT_THAT(finding_ids(on_four_gpus(90, replicate)), are());
  EXPECT_THAT(finding_ids(on_four_gpus(35, replicate, 0.4)), are("input-bound"));
}

TEST(OneProcess, WhoseGpusWorkInTurnMayHaveASplitModel) {
  const Report report = on_four_gpus(24, {});
  EXPECT_THAT(finding_ids(report), are());
  EXPECT_THAT(report.notes, one_says("split over them"));
}

TEST(OneProcess, WithTowersIsDiagnosedWithoutStacksOfItsSteps) {
  Simulation run;
  for (int count = 0; count < 4; ++count) run.use_gpu(run.add_gpu(), 22);
  for (int step = 0; step < 60; ++step) {
    run.spend(in_loop(51, "session.run(train_op)") + library("tensorflow/python/client/session.py", "run"), 1,
              2);
    run.end_step();
  }
  const Report report = run.report();
  ASSERT_THAT(finding_ids(report), are("communication-bound"));
  EXPECT_THAT(report.findings[0].evidence, one_says("2.0 of 8 cores"));
}

Report after_hanging(const std::map<int, Calls>& places, double busy_cores = 0, double trained_seconds = 30) {
  SimulatedJob job(2, 3);
  job.train(trained_seconds);
  job.hang(45, places, busy_cores);
  return explain(job.finish({}));
}

TEST(HungRanks, AreGroupedByTheirStacks) {
  const Report report = after_hanging({{4, in_loop(56, "upload()") + user("upload", 70)}});
  ASSERT_THAT(finding_ids(report), are("stall"));
  EXPECT_THAT(report.summary, says("The odd one out is rank 4 on node1, in upload (train.py:70)"));
  EXPECT_THAT(report.findings[0].evidence, one_says("ranks 0-3 and 5 wait in main (train.py:52)"));
  EXPECT_THAT(report.findings[0].ranks, are(4));
}

TEST(HungRanks, KeepTheirStepCounterHoweverLongTheyStandInBackward) {
  SimulatedJob job(1, 2);
  for (ActedRank& rank : job.ranks) rank.loading = 2;
  job.train(20);
  job.hang(300, {{1, user("upload", 70)}});
  EXPECT_EQ(explain(job.finish({})).pace.source, StepSource::console);
}

TEST(HungRanks, ShowOneInAnotherCollectiveOrGone) {
  EXPECT_THAT(after_hanging({{1, barrier()}}).summary, says("The odd one out is rank 1 on node0"));
  EXPECT_THAT(after_hanging({{5, {}}}).summary, says("rank 5 on node1, which has ended"));
  EXPECT_THAT(after_hanging({}).findings.at(0).fixes, one_says("every rank is in the same call"));
}

TEST(HungRanks, IncludeAFirstRankThatRanOutOfBatches) {
  const Calls done =
      user("<module>", 100, "dist.barrier()") + library("torch/distributed/distributed_c10d.py", "barrier");
  EXPECT_THAT(after_hanging({{0, done}}).summary, says("The odd one out is rank 0"));
}

TEST(HungRanks, AreNotThoseThatWaitForAValidation) {
  const Report report = after_hanging({{4, in_loop(56, "validate()") + user("validate", 70)}}, 1);
  EXPECT_THAT(finding_ids(report), are());
}

TEST(HungRanks, AreFoundBeforeTheFirstStepUnlessOneIsAtWork) {
  std::map<int, Calls> places;
  for (int rank = 0; rank < 6; ++rank) places[rank] = rank == 2 ? user("prepare", 5) : barrier();
  EXPECT_THAT(after_hanging(places, 0, 0).summary, says("before its first step"));
  EXPECT_THAT(after_hanging(places, 0, 0).summary, says("rank 2 on node0"));
  EXPECT_THAT(finding_ids(after_hanging(places, 1, 0)), are());
}

TEST(HungRanks, OfOneNodeAloneAreOnlyASuspect) {
  SimulatedJob job(2, 2);
  job.train(30);
  job.hang(45, {});
  const Report report = explain({job.finish({}).back()});
  EXPECT_EQ(report.findings.at(0).confidence, Confidence::possible);
  EXPECT_THAT(report.summary, says("It waits for ranks 0 and 1"));
}

}  // namespace
}  // namespace trainpace
