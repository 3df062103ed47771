// Writes the recordings of a made-up job, for the benchmark of their merge: a folder, the number of nodes,
// and the hours that it trains. Each node has 8 ranks with a GPU and 8 loader workers each. The last rank is
// late.
#include <fmt/core.h>

#include <exception>
#include <filesystem>

#include "platform/system.hpp"
#include "record/recording_file.hpp"
#include "record/thinning.hpp"
#include "support/simulated_job.hpp"

namespace trainpace {
namespace {

constexpr int kRanksEach = 8;

void write_nodes(const std::filesystem::path& folder, int nodes, double hours) {
  // The first node, the last, and one that stands for all between them.
  SimulatedJob job(3, kRanksEach, 8);
  job.use_gpus(100, 150);
  for (ActedRank& rank : job.ranks) rank.computing = 1;
  job.ranks.back().loading = 1;
  job.ranks.back().gpu.value().load_percent = 50;
  job.train(hours * 3600);
  std::vector<Recording> acted = job.finish();
  for (Recording& recording : acted) thin(recording);
  for (int node = 0; node < nodes; ++node) {
    Recording recording = node == nodes - 1 ? acted.back() : acted[node == 0 ? 0 : 1];
    recording.header.host_name = fmt::format("node{}", node);
    for (ProcessSlot& slot : recording.processes) {
      if (!slot.rank) continue;
      const std::int64_t local = *slot.rank % kRanksEach;
      slot.rank = (std::int64_t{node} * kRanksEach) + local;
      slot.launch = fmt::format("RANK={} LOCAL_RANK={} WORLD_SIZE={}", *slot.rank, local, nodes * kRanksEach);
    }
    Database file = create_recording_file(folder / fmt::format("node{:03}.trainpace", node));
    save_changes(file, ChangeTracker().take(recording));
  }
}

}  // namespace
}  // namespace trainpace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  trainpace::write_nodes(words.at(0), std::stoi(words.at(1)), std::stod(words.at(2)));
  return 0;
} catch (const std::exception& error) {
  trainpace::write_to_stderr(error.what());
  return 2;
}
